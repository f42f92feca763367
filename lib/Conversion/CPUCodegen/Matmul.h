//===- Matmul.h - The matmuls that have a CPU kernel ------------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_CPUCODEGEN_MATMUL_H
#define MOE_LIB_CONVERSION_CPUCODEGEN_MATMUL_H

#include "mlir/IR/Operation.h"

namespace mlir::moe {

/// A matmul on buffers that adds `lhs` [M, K] times `rhs` to the f32 `sums`
/// [M, N]. The last axis of each is contiguous.
struct Matmul {
  Operation *op;
  Value lhs;
  /// [N, K], or [K, N] if `transposed`.
  Value rhs;
  Value sums;
  bool transposed;

  unsigned getColumnAxis() const { return transposed ? 1 : 0; }
  unsigned getDepthAxis() const { return transposed ? 0 : 1; }
};

/// Returns every such matmul under `root`.
SmallVector<Matmul> findMatmuls(Operation *root);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_CPUCODEGEN_MATMUL_H
