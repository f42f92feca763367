//===- Passes.h - Decomposition of the moe ops ------------------*- C++ -*-===//

#ifndef MOE_CONVERSION_MOETOSTANDARD_PASSES_H
#define MOE_CONVERSION_MOETOSTANDARD_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir {
class RewritePatternSet;
} // namespace mlir

namespace mlir::moe {

/// Adds the patterns of `moe-decompose`, one for each op.
void populateDecompositionPatterns(RewritePatternSet &patterns);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "moe/Conversion/MoEToStandard/Passes.h.inc"

} // namespace mlir::moe

#endif // MOE_CONVERSION_MOETOSTANDARD_PASSES_H
