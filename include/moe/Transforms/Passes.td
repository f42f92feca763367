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
    **Routed experts.** Finds `permute`, `grouped_gemm`, `activation`,
    `grouped_gemm`, `unpermute`, looking through `tensor.cast`. They fuse if

    - each takes its rows from the one before, and all are in one block;
    - the GEMMs take their offsets, and `unpermute` its positions, from that
      `permute`;
    - all the GEMMs are `transposed`, or none; and
    - nothing else uses a result of the first four.

    Gate and up may come from two GEMMs on the same rows. Biases, `interleaved`,
    `expert_map`, `capacity` and `order` carry over, and `padded` falls away.

    A `combine` in the same block joins them, with its `addend`, if it is the
    only user of the `unpermute` and has weights. A `permute` with weights
    becomes `weight_on_input`, and fuses only together with a `combine` whose
    weights are absent or the constant 1.

    **Shared experts.** Dense GEMMs around an `activation` fuse likewise, if all
    keep the element type of the input.

    **Expert maps.** A `map_experts` becomes the `expert_map` of each op that
    takes its result as `ids` and has no map yet.

    **Additions.** An `arith.addf` becomes the `addend` of a `combine` or a
    summed `dispatch_ffn_combine` in its block, if it is that op's only user.

    Fusion changes results in two ways. It leaves out roundings: of weighted
    rows, of gate and up, and of a sum before its addend. And a slot without a
    row adds zero even if its weight is infinite or NaN.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", /*default=*/"false",
           "Say what was fused, and why each near miss was left">
  ];
}

#endif // MOE_TRANSFORMS_PASSES_TD
