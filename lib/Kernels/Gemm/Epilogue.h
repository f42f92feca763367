//===- Epilogue.h - From accumulators to the result -------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_EPILOGUE_H
#define MOE_LIB_KERNELS_GEMM_EPILOGUE_H

#include "InputConversion.h"
#include "SumCorrection.h"

namespace mlir::moe::kernels {

/// Corrects the sums, applies the activation, rounds, and stores one
/// consumer's part of a tile. The product is transposed, so it passes through
/// shared memory, a few rows at a time, and leaves in whole lines.
///
/// It works on fragments of eight rows and eight columns of results. A thread
/// has two neighbouring rows of one column in each.
class Epilogue {
public:
  /// `next` takes the results, if the plan converts them.
  Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm,
           SumCorrection &correction, const InputConversion *next,
           I32 consumer);

  /// `tile.firstColumn` is the consumer's own first column.
  void run(Tile tile, const Product &product);

private:
  /// Returns the first column of the warp's `index`-th fragment.
  I32 getFragmentColumn(I32 index) const;
  /// Returns the thread's column in the whole result, which may not exist.
  I32 getOwnColumn(Tile tile, int index) const;
  /// Returns the thread's first row in the tile, of the fragments at `row`.
  I32 getOwnRow(int row) const { return row + k.lane % 4 * 2; }

  /// Returns the thread's sums for each argument of the activation.
  SmallVector<Pair, 2> getSums(const Product &product, int index,
                               int row) const;
  Pair computeFragment(const Product &product, int index, int row) const;

  void storeDirectly(Tile tile, const Product &product, int row) const;
  void syncStaging() const;
  void stage(ArrayRef<I32> fragments) const;
  void storeStagedRows(Tile tile, int firstRow, int rows) const;

  Kernel &k;
  const GemmPlan &plan;
  const ScalarFunction *activation;
  SumCorrection &correction;
  std::optional<InputConversion::Writer> writer;
  Ptr result, staging;
  I32 consumer;
  /// Where the consumer's columns start among those that are staged together.
  I32 stagedColumn;
  /// The fragments that a warp has for every eight rows.
  int fragmentCount;
  /// For each fragment, and each argument of the activation.
  SmallVector<SumCorrection::ColumnTerms> columnTerms;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_EPILOGUE_H
