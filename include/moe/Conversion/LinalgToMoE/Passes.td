//===- Passes.td - From exported IR to moe ops -------------*- tablegen -*-===//

#ifndef MOE_CONVERSION_LINALGTOMOE_PASSES_TD
#define MOE_CONVERSION_LINALGTOMOE_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaisePass : Pass<"moe-raise"> {
  let summary = "Find MoE layers in `linalg` and `tensor` ops";
  let description = [{
    Replaces a descending sort of which only the first entries are used, with
    the scores before it and the renormalisation after it, by
    `moe.topk_gating`; its router by a dense `moe.grouped_gemm`; and experts in
    the dense or the gathered form by `permute`, `grouped_gemm`, `activation`,
    `unpermute` and `combine`, which `moe-fuse` joins.

    The sort and the scatter are those of `tm_tensor` or `iree_linalg_ext`,
    registered or not. A near miss is left as it is, and always gets a remark.
    [raising.md](raising.md) says what is recognised, and how results change.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", /*default=*/"false",
           "Also say what was raised">,
    Option<"f32Routers", "f32-routers", "bool", /*default=*/"true",
           "Also raise a router whose rows are f32, which no GPU GEMM takes">,
    Option<"removeForeignOps", "remove-foreign-ops", "bool",
           /*default=*/"false",
           "Turn a scatter by a top-k's ids that is left into `linalg`, and "
           "fail if any other unregistered op is left">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::moe::MoEDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def UnwrapIREEPass : Pass<"moe-unwrap-iree", "::mlir::ModuleOp"> {
  let summary = "Turn the functions of IREE's importer into `func.func`";
  let description = [{
    IREE's importer wraps a function in a `util.func` that takes buffers and
    fences. This makes it a `func.func` on tensors, and its immutable globals
    constants. An input that the function never reads has no type left in the
    IR, and is dropped with a warning.

    A host that keeps IREE's convention needs only `moe-raise`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

#endif // MOE_CONVERSION_LINALGTOMOE_PASSES_TD
