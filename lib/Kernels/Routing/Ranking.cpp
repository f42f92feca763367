//===- Ranking.cpp - Finding a token's best experts in a warp -------------===//

#include "Ranking.h"

#include "moe/Kernels/Emitter/Warp.h"

#include <numeric>

namespace mlir::moe::kernels {

/// Returns this warp's own `count` integers of shared memory.
static Ptr allocateForWarp(Kernel &k, int64_t count) {
  int warps = k.getThreadCount() / kWarpSize;
  return k.allocateShared(k.getI32Type(), warps * count) + k.warp * count;
}

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

/// Converts between sign and magnitude, and the order of integers.
static I32 mirrorNegative(I32 bits) {
  return select(bits < 0, bits ^ INT32_MAX, bits);
}

I32 toKey(F32 value) {
  return select(isNaN(value), kNaNKey, mirrorNegative(toBits(value + 0)));
}

F32 fromKey(I32 key) { return fromBits(mirrorNegative(key)); }

/// Returns a number that orders by `key`, and then by descending `index`.
static I64 breakTies(I32 key, I32 index) {
  return widen(key) << 32 | widen(index ^ -1);
}

static I32 countAbove(ArrayRef<I64> values, I64 bound) {
  SmallVector<I32> ones = llvm::map_to_vector(
      values, [&](I64 value) { return select(value > bound, I32(1), I32(0)); });
  return reduceThread<I32>(Reduction::Sum, ones);
}

//===----------------------------------------------------------------------===//
// ExpertLayout
//===----------------------------------------------------------------------===//

static int chooseVectorLength(int64_t experts, int64_t groups) {
  // Every lane should hold some experts.
  uint64_t most =
      std::clamp<int64_t>(experts / kWarpSize, 1, kVectorBytes / sizeof(float));
  return std::gcd<int64_t>(llvm::bit_floor(most), experts / groups);
}

ExpertLayout::ExpertLayout(Kernel &k, const Gating &gating)
    : k(k), expertCount(getRowLength(gating.logits)),
      vectorLength(chooseVectorLength(expertCount, gating.groups.count)),
      valueCount(llvm::divideCeil(expertCount, kWarpSize * vectorLength) *
                 vectorLength) {}

Pred ExpertLayout::holds(int index) const {
  int64_t lastLaneEnd = (index / vectorLength + 1) * vectorLength * kWarpSize;
  return lastLaneEnd <= expertCount ? true : getExpert(index) < expertCount;
}

SmallVector<F32> ExpertLayout::load(Ptr row) const {
  SmallVector<F32> values;
  for (int i = 0; i < valueCount; i += vectorLength) {
    Pred held = holds(i);
    for (F32 value :
         (row + select(held, getExpert(i), 0)).loadFloats(vectorLength))
      values.push_back(select(held, value, -INFINITY));
  }
  return values;
}

//===----------------------------------------------------------------------===//
// Groups
//===----------------------------------------------------------------------===//

/// Returns the key of the `size` experts at `keys`, read by `team` lanes.
static I32 scoreGroup(const ExpertLayout &layout, Ptr keys, int64_t size,
                      int team, bool bestTwo) {
  Kernel &k = layout.k;
  Var<I32> best(k, kAbsentKey), second(k, kAbsentKey);
  auto add = [&](I32 key) {
    second = max(*second, min(*best, key));
    best = max(*best, key);
  };
  int length = layout.vectorLength;
  k.loop(k.lane % team * length, size, team * length, [&](I32 first) {
    llvm::for_each((keys + first).loadInts(length), add);
  });
  for (int distance = 1; distance < team; distance *= 2) {
    I32 otherBest = readLane(k, *best, k.lane ^ distance);
    if (bestTwo)
      second = max(*second, readLane(k, *second, k.lane ^ distance));
    add(otherBest);
  }
  return bestTwo ? toKey(fromKey(*best) + fromKey(*second)) : *best;
}

void dropLosingGroups(const ExpertLayout &layout, const ExpertGroups &groups,
                      MutableArrayRef<I32> keys) {
  Kernel &k = layout.k;
  int length = layout.vectorLength;
  int64_t size = layout.expertCount / groups.count;
  Ptr row = allocateForWarp(k, layout.valueCount * kWarpSize);
  k.syncWarp();
  for (int i = 0; i < layout.valueCount; i += length)
    (row + layout.getExpert(i)).storeInts(keys.slice(i, length));
  k.syncWarp();

  // A group's key replaces that of its first expert.
  int team = std::max<int>(kWarpSize / llvm::PowerOf2Ceil(groups.count), 1);
  k.loop(0, groups.count, kWarpSize / team, [&](I32 first) {
    I32 group = first + k.lane / team;
    Ptr members = row + min(group, groups.count - 1) * size;
    I32 key = scoreGroup(layout, members, size, team,
                         groups.score == GroupScore::Top2);
    k.syncWarp();
    k.when((group < groups.count) & (k.lane % team == 0),
           [&] { members.storeInt(key); });
  });
  k.syncWarp();
  auto getStanding = [&](I32 group) {
    return breakTies((row + group * size).loadInt(), group);
  };

  int64_t unrolled = std::gcd<int64_t>(groups.count, 8);
  Var<I32> lastKept(k, 0);
  k.loop(k.lane, groups.count, kWarpSize, [&](I32 group) {
    I64 own = getStanding(group);
    Var<I32> better(k, 0);
    k.loop(0, groups.count, unrolled, [&](I32 first) {
      SmallVector<I64> others;
      for (int64_t i = 0; i < unrolled; ++i)
        others.push_back(getStanding(first + i));
      better = *better + countAbove(others, own);
    });
    lastKept = select(*better == groups.kept - 1, group, *lastKept);
  });
  I64 cut = getStanding(reduceWarp(k, Reduction::Max, *lastKept));

  for (int i = 0; i < layout.valueCount; i += length) {
    Pred held = layout.holds(i);
    Pred loses =
        held & (getStanding(select(held, layout.getExpert(i), 0) / size) < cut);
    for (I32 &key : keys.slice(i, length))
      key = select(loses, kLoserKey, key);
  }
}

//===----------------------------------------------------------------------===//
// Selection
//===----------------------------------------------------------------------===//

I32 findThreshold(Kernel &k, I32 key, int count) {
  for (int i = 1; i < count; ++i)
    key = select(key == reduceWarp(k, Reduction::Max, key), kAbsentKey, key);
  return reduceWarp(k, Reduction::Max, key);
}

constexpr int kMaskBits = 32;

Candidates::Candidates(const ExpertLayout &layout,
                       function_ref<Pred(int)> isCandidate)
    : layout(layout), masks(llvm::divideCeil(layout.valueCount, kMaskBits), 0) {
  for (int i = 0; i < layout.valueCount; ++i) {
    I32 &mask = masks[i / kMaskBits];
    mask = mask | select(isCandidate(i), I32(1) << i % kMaskBits, 0);
  }
  for (I32 mask : masks)
    count = count + countOnes(layout.k, mask);
  count = reduceWarp(layout.k, Reduction::Sum, count);
}

I32 Candidates::dealToLanes() const {
  Kernel &k = layout.k;
  Ptr list = allocateForWarp(k, kWarpSize);
  Var<I32> listed(k, 0);
  for (size_t word = 0; word < masks.size(); ++word) {
    // Each pass lists one candidate of every lane that still has some.
    Var<I32> rest(k, masks[word]);
    I32 lanes = 0;
    k.loopWhile(
        [&] {
          lanes = voteLanes(k, *rest != 0);
          return lanes != 0;
        },
        [&] {
          k.when(*rest != 0, [&] {
            I32 bit = findHighestOne(k, *rest);
            (list + *listed + countLowerLanes(k, lanes))
                .storeInt(layout.getExpert(bit + word * kMaskBits));
            rest = *rest ^ (I32(1) << bit);
          });
          listed = *listed + countOnes(k, lanes);
        });
  }
  k.syncWarp();
  return select(k.lane < count, (list + k.lane).loadInt(), 0);
}

I32 countBetterLanes(Kernel &k, I32 key, I32 expert, I32 lanes) {
  constexpr int kUnrolledLanes = 8;
  Ptr pairs = allocateForWarp(k, 2 * kWarpSize);
  k.syncWarp();
  // Low word first, so that a load gives what breakTies would.
  (pairs + k.lane * 2).storeInts({expert ^ -1, key});
  k.syncWarp();
  I64 own = breakTies(key, expert);
  Var<I32> better(k, 0);
  k.loop(0, lanes, kUnrolledLanes, [&](I32 first) {
    SmallVector<I64> others;
    for (int i = 0; i < kUnrolledLanes; i += 2) {
      SmallVector<I32> words = (pairs + (first + i) * 2).loadInts(4);
      for (int j : {0, 2})
        others.push_back(breakTies(words[j + 1], words[j] ^ -1));
    }
    better = *better + countAbove(others, own);
  });
  return *better;
}

SmallVector<I32> chooseInRounds(const ExpertLayout &layout, ArrayRef<I32> keys,
                                int count) {
  Kernel &k = layout.k;
  SmallVector<Var<I32>> remaining;
  for (I32 key : keys)
    remaining.emplace_back(k, key);

  auto takeBest = [&] {
    SmallVector<I32> current = getValues(remaining);
    I32 best = reduceWarp(k, Reduction::Max,
                          reduceThread<I32>(Reduction::Max, current));
    I32 offset = kMaxGatedExperts;
    for (int i = layout.valueCount - 1; i >= 0; --i)
      offset = select(current[i] == best, layout.getOffset(i), offset);
    I32 winner = reduceWarp(k, Reduction::Min, layout.getExpert(0) + offset);
    I32 taken = winner - layout.getExpert(0);
    for (int i = 0; i < layout.valueCount; ++i)
      remaining[i] =
          select(taken == layout.getOffset(i), kAbsentKey, current[i]);
    return winner;
  };

  SmallVector<I32> experts;
  for (int done = 0; done < count; done += kWarpSize) {
    Var<I32> own(k, 0);
    k.loop(std::min(count - done, kWarpSize), [&](I32 lane) {
      I32 winner = takeBest();
      own = select(k.lane == lane, winner, *own);
    });
    experts.push_back(*own);
  }
  return experts;
}

} // namespace mlir::moe::kernels
