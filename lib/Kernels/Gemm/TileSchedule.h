//===- TileSchedule.h - Which block computes which tile ---------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H
#define MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H

#include "moe/Kernels/Emitter/Async.h"
#include "moe/Kernels/GemmPlan.h"
#include "moe/Kernels/TileTable.h"

namespace mlir::moe::kernels {

/// A piece of the result that lies within one group.
struct Tile {
  I32 group, firstRow, rows, firstColumn;
  /// Whether no other tile reads the same weights.
  Pred ownsWeights;
};

/// Deals tiles to persistent blocks. One warp of a block leads: it takes the
/// next tile when it is ready for one, and tells the warps that follow.
///
/// Tiles that share weights have consecutive numbers. They are thus taken at
/// about the same time, however unevenly blocks advance, and meet in L2.
class TileSchedule {
public:
  /// Deals the tiles of `table` for the GEMM at `chainIndex`, or without a
  /// table those of a single group of `rowCount` rows.
  TileSchedule(Kernel &k, const GemmPlan &plan, const TileTable *table,
               int chainIndex, I64 rowCount, int followingWarps);

  /// Both visit the block's tiles, in whole warps.
  void lead(function_ref<void(Tile)> body);
  void follow(function_ref<void(Tile)> body);

private:
  I32 getTileCount() const;
  TileEntry getEntry(I32 number) const;
  I32 takeNumberAfter(I32 number) const;
  Tile decode(I32 number, const TileEntry &entry) const;
  void announce(Tile tile);

  Kernel &k;
  const GemmPlan &plan;
  Ptr table;
  int chainIndex;
  I32 rowCount;
  Ring announcements;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H
