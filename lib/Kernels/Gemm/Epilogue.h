//===- Epilogue.h - From accumulators to the result -------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_EPILOGUE_H
#define MOE_LIB_KERNELS_GEMM_EPILOGUE_H

#include "TileSchedule.h"
#include "moe/Kernels/Emitter/Wgmma.h"
#include "moe/Kernels/Gemm.h"

namespace mlir::moe::kernels {

/// Adds the bias, applies the activation, rounds, and stores one consumer's
/// part of a tile. The product is transposed, so it passes through shared
/// memory, a few rows at a time, and leaves in whole lines.
class Epilogue {
public:
  Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm, I32 consumer);

  /// `tile.firstColumn` is the consumer's own first column.
  void run(Tile tile, const Product &product);

private:
  /// Returns the first column of the warp's `index`-th fragment of results.
  I32 getFragmentColumn(I32 index) const;
  /// Returns the thread's bias for each of its weight rows.
  SmallVector<F32> loadBiases(Tile tile) const;
  I32 computeFragment(const Product &product, ArrayRef<F32> biases, int index,
                      int step) const;
  void stage(ArrayRef<I32> fragments) const;
  void storeStagedRows(Tile tile, int firstRow, int rows) const;

  Kernel &k;
  const GemmPlan &plan;
  const ScalarFunction *activation;
  Ptr bias, result, staging;
  I32 consumer;
  /// The fragments of results that a warp has for every eight rows.
  int fragmentCount;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_EPILOGUE_H
