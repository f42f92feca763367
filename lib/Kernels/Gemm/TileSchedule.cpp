//===- TileSchedule.cpp - Which block computes which tile -----------------===//

#include "TileSchedule.h"

#include "moe/Kernels/Emitter/Wgmma.h"

using namespace mlir;
using namespace mlir::moe::kernels;

/// The row tiles that sweep the columns together. Their inputs stay in L2.
constexpr int kBandTiles = 16;

Tile TileSchedule::decode(I32 number, const TileEntry &entry) const {
  // A group with n row tiles owns n * columnTiles consecutive numbers, so
  // `entry` is of the right band. Within the band, rows vary fastest.
  int64_t columnTiles = plan.getColumnTiles();
  I32 groupTiles = ceilDiv(entry.rows, plan.tiling.rows);
  I32 firstInBand = entry.index / kBandTiles * kBandTiles;
  I32 bandTiles = min(groupTiles - firstInBand, kBandTiles);
  I32 inBand = entry.index % kBandTiles * columnTiles + number % columnTiles;
  I32 columnTile = inBand / bandTiles;
  // Rotating keeps a block from always getting a group's widest tile.
  I32 rowTile = firstInBand + (inBand + columnTile) % bandTiles;

  // The group's rows are shared evenly, in wgmma's steps.
  I32 steps = ceilDiv(entry.rows, kMmaColumnStep);
  I32 share = steps / groupTiles;
  I32 spare = steps - share * groupTiles;
  auto getStart = [&](I32 tile) {
    return (tile * share + min(tile, spare)) * kMmaColumnStep;
  };
  I32 start = getStart(rowTile);
  I32 end = min(getStart(rowTile + 1), entry.rows);
  return {entry.group, entry.firstRow + start, end - start,
          columnTile * plan.getTileColumns(), groupTiles == 1};
}

void TileSchedule::forEach(I32 first, int stride,
                           function_ref<void(Tile)> body) {
  int64_t columnTiles = plan.getColumnTiles();
  auto loadEntry = [&](I32 number) {
    return TileEntry::locate(table, number / columnTiles)
        .loadInts(TileEntry::kFields);
  };
  I32 begin = k.block + first * k.blockCount;
  I32 step = k.blockCount * stride;
  I32 end = table.loadInt() * columnTiles;
  I32 last = max(end - 1, 0);

  // Entries are fetched a tile ahead. The table has room for every block's
  // first, so that load need not wait for `end`.
  SmallVector<Var<I32>> next;
  for (I32 field : loadEntry(stride == 1 ? begin : min(begin, last)))
    next.emplace_back(k, field);
  k.loop(begin, end, step, [&](I32 number) {
    TileEntry entry = {*next[0], *next[1], *next[2], *next[3]};
    for (auto [var, field] :
         llvm::zip_equal(next, loadEntry(min(number + step, last))))
      var = field;
    body(decode(number, entry));
  });
}
