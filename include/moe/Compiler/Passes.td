//===- Passes.td - Passes that run LLVM's back ends --------*- tablegen -*-===//

#ifndef MOE_COMPILER_PASSES_TD
#define MOE_COMPILER_PASSES_TD

include "mlir/Pass/PassBase.td"

def SerializeKernelsPass : Pass<"moe-serialize-kernels", "::mlir::ModuleOp"> {
  let summary = "Compile each `gpu.module` to a `gpu.binary` of PTX";
  let description = [{
    Each module must have one `#nvvm.target`, and hold only `llvm` and `nvvm`
    ops. Unlike `gpu-module-to-binary`, this compiles the modules in parallel
    and never looks for a CUDA Toolkit or links libdevice: a call to a function
    that the module does not define is an error.
  }];
}

#endif // MOE_COMPILER_PASSES_TD
