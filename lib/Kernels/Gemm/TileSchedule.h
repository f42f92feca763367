//===- TileSchedule.h - Which block computes which tile ---------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H
#define MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H

#include "moe/Kernels/GemmPlan.h"
#include "moe/Kernels/TileTable.h"

namespace mlir::moe::kernels {

/// A piece of the result that lies within one group.
struct Tile {
  I32 group, firstRow, rows, firstColumn;
  /// Whether no other tile reads the same weights.
  Pred ownsWeights;
};

/// Deals tiles to persistent blocks in turn. The order keeps tiles that share
/// weights together, so each weight comes from memory once.
class TileSchedule {
public:
  TileSchedule(Kernel &k, const GemmPlan &plan, const TileTable &table)
      : k(k), plan(plan), table(k.capture(table.entries)) {}

  /// Visits the block's tiles.
  void forEach(function_ref<void(Tile)> body) { forEach(0, 1, body); }
  /// Visits every `stride`-th of the block's tiles, from the `first`.
  void forEach(I32 first, int stride, function_ref<void(Tile)> body);

private:
  Tile decode(I32 number, const TileEntry &entry) const;

  Kernel &k;
  const GemmPlan &plan;
  Ptr table;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_TILESCHEDULE_H
