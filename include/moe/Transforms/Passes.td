//===- Passes.td - Passes from moe ops to moe ops ----------*- tablegen -*-===//

#ifndef MOE_TRANSFORMS_PASSES_TD
#define MOE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InferShapesPass : Pass<"moe-infer-shapes", "::mlir::ModuleOp"> {
  let summary = "Make every size static that the program fixes";
  let description = [{
    Spreads static sizes, forwards and backwards, through moe ops, elementwise
    ops and `tensor.cast`, and on into each function's result types and its
    callers. Any other op keeps its types, behind a `tensor.cast`. So do a
    function's arguments, and the results of a function that is used other than
    by `func.call`.

    Sizes that turn out to contradict each other are an error.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def FusePass : Pass<"moe-fuse"> {
  let summary = "Fuse each layer into one `moe.dispatch_ffn_combine`";
  let description = [{
    Finds `permute`, `grouped_gemm`, `activation`, `grouped_gemm`, `unpermute`,
    looking through `tensor.cast`, and fuses them if

    - each takes its rows from the one before, and all are in one block;
    - both GEMMs take their offsets, and `unpermute` its positions, from that
      `permute`; and
    - nothing else uses a result of the first four.

    A `combine` in the same block joins them if it is the only user of the
    `unpermute`. Either GEMM may have a bias.

    Fusion changes results in two ways. Gate and up are no longer rounded before
    the activation, and a slot whose id is out of range adds zero even if its
    weight is infinite or NaN.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", /*default=*/"false",
           "Say what was fused, and why each near miss was left">
  ];
}

#endif // MOE_TRANSFORMS_PASSES_TD
