//===- Passes.td - Decomposition of the moe ops ------------*- tablegen -*-===//

#ifndef MOE_CONVERSION_MOETOSTANDARD_PASSES_TD
#define MOE_CONVERSION_MOETOSTANDARD_PASSES_TD

include "mlir/Pass/PassBase.td"

def DecomposePass : Pass<"moe-decompose"> {
  let summary = "Replace each moe op by its definition in upstream dialects";
  let description = [{
    Rewrites every `moe` op to `linalg`, `tensor`, `scf`, `arith` and `math` ops
    on tensors. The result defines what the op computes, edge cases included.
    Any dimension may be dynamic, and upstream passes alone can bufferize and
    lower it.

    A grouped GEMM becomes an `scf.forall` over the experts, each a
    `linalg.matmul` into f32 that reads a slice of the weights. The sort by
    expert is a sequential counting sort.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

#endif // MOE_CONVERSION_MOETOSTANDARD_PASSES_TD
