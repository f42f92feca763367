//===- DotProducts.h - Matmuls whose operands lie along K -------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_CPUCODEGEN_DOTPRODUCTS_H
#define MOE_LIB_CONVERSION_CPUCODEGEN_DOTPRODUCTS_H

#include "mlir/IR/Operation.h"

namespace mlir::moe {

/// A matmul on buffers that adds to `sums[m, n]` the dot product of `lhs[m]`
/// and `rhs[n]`. Those rows are contiguous, and the sums are f32.
struct DotProducts {
  Operation *op;
  Value lhs;
  Value rhs;
  Value sums;
};

/// Returns every such matmul under `root`.
SmallVector<DotProducts> findDotProducts(Operation *root);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_CPUCODEGEN_DOTPRODUCTS_H
