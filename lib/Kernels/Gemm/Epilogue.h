//===- Epilogue.h - From accumulators to the result -------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_EPILOGUE_H
#define MOE_LIB_KERNELS_GEMM_EPILOGUE_H

#include "TileSchedule.h"
#include "moe/Kernels/Emitter/Wgmma.h"
#include "moe/Kernels/Gemm.h"

namespace mlir::moe::kernels {

/// Scales, adds the bias, applies the activation, rounds, and stores one
/// consumer's part of a tile. The product is transposed, so it passes through
/// shared memory, a few rows at a time, and leaves in whole lines.
///
/// It works on fragments of eight rows and eight columns of results. A thread
/// has two neighbouring rows of one column in each.
class Epilogue {
public:
  Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm, I32 consumer);

  /// `tile.firstColumn` is the consumer's own first column.
  void run(Tile tile, const Product &product);

private:
  /// Returns the first column of the warp's `index`-th fragment.
  I32 getFragmentColumn(I32 index) const;
  /// Returns the thread's column in the whole result, which may not exist.
  I32 getOwnColumn(Tile tile, int index) const;
  /// Returns the thread's first row in the tile, of the fragments at `row`.
  I32 getOwnRow(int row) const { return row + k.lane % 4 * 2; }

  void loadBiases(Tile tile);
  /// Returns the thread's sums for each argument of the activation.
  SmallVector<Pair, 2> getSums(const Product &product, int index,
                               int row) const;
  Pair computeFragment(Tile tile, const Product &product, int index,
                       int row) const;

  void storeDirectly(Tile tile, const Product &product, int row) const;
  void stage(ArrayRef<I32> fragments) const;
  void storeStagedRows(Tile tile, int firstRow, int rows) const;

  Kernel &k;
  const GemmPlan &plan;
  const ScalarFunction *activation;
  Ptr bias, upBias, rowScales, result, staging;
  I32 consumer;
  /// The fragments that a warp has for every eight rows.
  int fragmentCount;
  /// For each fragment, the bias of each argument of the activation.
  SmallVector<F32> biases;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_EPILOGUE_H
