//===- Arithmetic.h - Arithmetic that no target has -------------*- C++ -*-===//
//
// What the CPU and the GPU both do to `arith` and `math` ops before their own
// lowerings, so that they admit the same types and round in the same places.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_SUPPORT_ARITHMETIC_H
#define MOE_SUPPORT_ARITHMETIC_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::moe {

/// Leaves conversions to and from f32 as the only arithmetic on 16-bit floats
/// within `root`. Fails with an error that names `target` at the first op whose
/// types or rounding no target has.
LogicalResult legalizeArithmeticTypes(Operation *root, StringRef target);

/// Adds patterns that rewrite `math.clampf`, `math.isfinite`, `math.isinf`,
/// `math.isnan`, `math.isnormal` and `math.sincos` to simpler ops.
void populateCommonExpansionPatterns(RewritePatternSet &patterns);

} // namespace mlir::moe

#endif // MOE_SUPPORT_ARITHMETIC_H
