//===- Tiny.td - A host compiler's own dialect -------------*- tablegen -*-===//

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tiny_Dialect : Dialect {
  let name = "tiny";
  let cppNamespace = "::tiny";
}

def Tiny_SparseMLPOp : Op<Tiny_Dialect, "sparse_mlp", [
    NoMemoryEffect, AllTypesMatch<["input", "result"]>]> {
  let summary = "Mixes the `top` best of several ReLU networks for each token";
  let arguments = (ins 2DTensorOf<[AnyFloat]>:$input,
                       2DTensorOf<[AnyFloat]>:$router,
                       3DTensorOf<[AnyFloat]>:$w_in,
                       3DTensorOf<[AnyFloat]>:$w_out,
                       I32Attr:$top);
  let results = (outs 2DTensorOf<[AnyFloat]>:$result);
  let assemblyFormat = [{
    $input `,` $router `,` $w_in `,` $w_out `top` $top attr-dict `:`
    type($input) `,` type($router) `,` type($w_in) `,` type($w_out)
  }];
}
