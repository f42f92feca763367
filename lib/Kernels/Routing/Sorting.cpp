//===- Sorting.cpp - Sorting slots by expert ------------------------------===//
//
// A counting sort. Each block counts the experts of a chunk of tokens; then,
// knowing every chunk's counts, it places its own slots. A single block does
// both in one kernel, and several need a kernel boundary in between.
//
//===----------------------------------------------------------------------===//

#include "TopK.h"
#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

/// Every block reads every chunk's counts, so chunks are few.
constexpr int kMaxChunks = 128;

namespace {
/// The steps of the sort, for one block of one kernel.
class Sorter {
public:
  Sorter(Kernel &k, const Sorting &sorting, I64 tokenCount, I64 chunkTokens)
      : k(k), sorting(sorting), ids(k.capture(sorting.ids)),
        experts(sorting.expertCount), choices(getRowLength(sorting.ids)),
        tokenCount(k.captureCount(tokenCount)),
        totals(k.allocateShared(k.getI32Type(), experts)),
        cursors(k.allocateShared(k.getI32Type(), experts)) {
    I32 size = k.captureCount(chunkTokens);
    firstToken = k.block * size;
    endToken = min(firstToken + size, this->tokenCount);

    k.releaseNextKernel();
    forEachExpert([&](I32 expert) {
      (totals + expert).storeInt(0);
      (cursors + expert).storeInt(0);
    });
    k.sync();
    k.waitForPreviousKernel();
  }

  /// Counts this chunk's slots into `totals`.
  void count();
  void publishCounts(Buffer chunkCounts);
  /// Sums all chunks' counts into `totals`, and earlier chunks' into `cursors`.
  void collectCounts(Buffer chunkCounts);
  /// Finds each expert's rows, and writes all results.
  void place();

private:
  void forEachExpert(function_ref<void(I32)> body) {
    k.loop(k.thread, experts, k.getThreadCount(), body);
  }
  void forEachSlot(function_ref<void(I32 slot, I32 id)> body) {
    k.loop(firstToken * choices + k.thread, endToken * choices,
           k.getThreadCount(),
           [&](I32 slot) { body(slot, (ids + slot).loadInt()); });
  }
  void placeInAnyOrder(Ptr positions, Ptr tokens);
  void placeInSlotOrder(Ptr positions, Ptr tokens);

  Kernel &k;
  const Sorting &sorting;
  Ptr ids;
  int64_t experts, choices;
  I32 tokenCount, firstToken = 0, endToken = 0;
  Ptr totals, cursors;
};
} // namespace

void Sorter::count() {
  auto tally = [&](I32 id) { (totals + id).atomicAdd(1); };
  if (sorting.gating) {
    TopK topK(k, *sorting.gating);
    k.loop(firstToken + k.warp, endToken, k.getThreadCount() / kWarpSize,
           [&](I32 token) { topK.run(token, tally); });
  } else {
    forEachSlot(
        [&](I32, I32 id) { k.when(inRange(id, experts), [&] { tally(id); }); });
  }
  k.sync();
}

void Sorter::publishCounts(Buffer chunkCounts) {
  Ptr counts = k.capture(chunkCounts) + k.block * experts;
  forEachExpert([&](I32 expert) {
    (counts + expert).storeInt((totals + expert).loadInt());
  });
}

void Sorter::collectCounts(Buffer chunkCounts) {
  constexpr int kLoadsInFlight = 8;
  Ptr counts = k.capture(chunkCounts);
  // A team of threads covers the experts, and the teams share the chunks.
  int length = getVectorLength(k.getI32Type(), experts);
  int teamSize = std::min<int64_t>(llvm::PowerOf2Ceil(experts / length),
                                   k.getThreadCount());
  int teams = k.getThreadCount() / teamSize;

  k.loop(k.thread % teamSize * length, experts, teamSize * length,
         [&](I32 expert) {
           k.loop(k.thread / teamSize, k.blockCount, teams * kLoadsInFlight,
                  [&](I32 firstChunk) {
                    SmallVector<I32> all(length, 0), earlier(length, 0);
                    for (int i = 0;
                         i < kLoadsInFlight && i * teams < kMaxChunks; ++i) {
                      I32 chunk = firstChunk + i * teams;
                      Ptr source =
                          counts +
                          (min(chunk, k.blockCount - 1) * experts + expert);
                      for (auto [j, count] :
                           llvm::enumerate(source.loadInts(length))) {
                        all[j] =
                            all[j] + select(chunk < k.blockCount, count, 0);
                        earlier[j] =
                            earlier[j] + select(chunk < k.block, count, 0);
                      }
                    }
                    for (int j = 0; j < length; ++j) {
                      (totals + expert + j).atomicAdd(all[j]);
                      (cursors + expert + j).atomicAdd(earlier[j]);
                    }
                  });
         });
  k.sync();
}

void Sorter::placeInAnyOrder(Ptr positions, Ptr tokens) {
  // A row's result does not depend on its neighbours, so the layer's bits do
  // not depend on who wins these atomics.
  forEachSlot([&](I32 slot, I32 id) {
    Var<I32> row(k, -1);
    k.when(inRange(id, experts), [&] {
      row = (cursors + id).atomicAdd(1);
      (tokens + *row).storeInt(slot / choices);
    });
    (positions + slot).storeInt(*row);
  });
}

void Sorter::placeInSlotOrder(Ptr positions, Ptr tokens) {
  I32 endSlot = endToken * choices;
  k.loop(firstToken * choices, endSlot, kWarpSize, [&](I32 firstSlot) {
    I32 slot = firstSlot + k.lane;
    I32 id = (ids + min(slot, endSlot - 1)).loadInt();
    Pred placed = (slot < endSlot) & inRange(id, experts);
    I32 peers = matchLanes(k, select(placed, id, -1));
    I32 rank = countOnes(k, peers & ((I32(1) << k.lane) - 1));
    Ptr cursor = cursors + select(placed, id, 0);
    I32 row = cursor.loadInt() + rank;
    k.syncWarp();
    k.when(placed & (rank == 0),
           [&] { cursor.storeInt(row + countOnes(k, peers)); });
    k.syncWarp();
    k.when(placed, [&] { (tokens + row).storeInt(slot / choices); });
    k.when(slot < endSlot,
           [&] { (positions + slot).storeInt(select(placed, row, -1)); });
  });
}

void Sorter::place() {
  int64_t expertsPerThread = llvm::divideCeil(experts, k.getThreadCount());
  auto getExpert = [&](int64_t i) { return k.thread * expertsPerThread + i; };
  SmallVector<RowRange> ranges;
  I32 ownRows = 0;
  for (int64_t i = 0; i < expertsPerThread; ++i) {
    I32 total = (totals + min(getExpert(i), experts - 1)).loadInt();
    ranges.push_back({ownRows, select(getExpert(i) < experts, total, 0)});
    ownRows = ownRows + ranges.back().count;
  }
  Scan rows = scanBlock(k, Reduction::Sum, ownRows);

  Ptr offsets = k.capture(sorting.offsets);
  for (int64_t i = 0; i < expertsPerThread; ++i) {
    RowRange &range = ranges[i];
    range.first = rows.before + range.first;
    k.when(getExpert(i) < experts, [&] {
      Ptr cursor = cursors + getExpert(i);
      cursor.storeInt(cursor.loadInt() + range.first);
      if (offsets)
        k.when(k.block == 0, [&] {
          (offsets + getExpert(i)).storeInt(range.first + range.count);
        });
    });
  }
  k.sync();
  if (sorting.tiles)
    k.when(k.block == 0, [&] { writeTileTable(k, *sorting.tiles, ranges); });

  Ptr positions = k.capture(sorting.positions);
  Ptr tokens = k.capture(sorting.tokens);
  if (!offsets)
    return placeInAnyOrder(positions, tokens);
  k.when(k.warp == 0, [&] { placeInSlotOrder(positions, tokens); });
  k.loop(rows.total + k.block * k.getThreadCount() + k.thread,
         tokenCount * choices, k.blockCount * k.getThreadCount(),
         [&](I32 row) { (tokens + row).storeInt(-1); });
}

void kernels::launchSorting(Host &host, const Sorting &sorting) {
  constexpr int kThreads = 512;
  int countingThreads =
      sorting.gating ? TopK::getMaxThreads(*sorting.gating) : kThreads;
  StringRef prefix = sorting.gating ? "moe_gate_and_" : "moe_";

  // A chunk should be worth a block, and a second launch costs about two.
  int64_t chunkSlots = sorting.offsets ? 128 : 1024;
  int64_t minChunkTokens =
      sorting.gating ? 8
                     : llvm::divideCeil(chunkSlots, getRowLength(sorting.ids));
  I64 tokens = host.getRowCount(sorting.ids);
  I64 mostChunks = min(ceilDiv(tokens, minChunkTokens), kMaxChunks);
  Buffer counts =
      host.allocate({mostChunks, sorting.expertCount}, host.getI32Type());

  auto sortInOneBlock = [&] {
    Kernel k(host, prefix + "sort", countingThreads);
    Sorter sorter(k, sorting, tokens, tokens);
    sorter.count();
    sorter.place();
    // Even without tokens, offsets have to be written.
    k.launch(sorting.offsets ? 1 : min(tokens, 1));
  };
  auto sortInChunks = [&] {
    I64 chunkTokens = ceilDiv(tokens, mostChunks);
    I64 chunks = ceilDiv(tokens, chunkTokens);
    {
      Kernel k(host, prefix + "count", countingThreads);
      Sorter sorter(k, sorting, tokens, chunkTokens);
      sorter.count();
      sorter.publishCounts(counts);
      k.launch(chunks);
    }
    Kernel k(host, "moe_place", kThreads);
    Sorter sorter(k, sorting, tokens, chunkTokens);
    sorter.collectCounts(counts);
    sorter.place();
    k.launch(chunks);
  };
  host.when(tokens <= 2 * minChunkTokens, sortInOneBlock, sortInChunks);
}
