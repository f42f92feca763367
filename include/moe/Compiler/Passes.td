//===- Passes.td - The passes at a pipeline's ends ---------*- tablegen -*-===//

#ifndef MOE_COMPILER_PASSES_TD
#define MOE_COMPILER_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckDialectsPass : Pass<"moe-check-dialects"> {
  let summary = "Refuse ops and types that only the lowerings may make";
  let description = [{
    Fails at an op of `gpu`, `llvm`, `nvvm` or `vector`, at a vector type, and at
    a module's `llvm.` attributes. Only LLVM's back end can tell whether such code
    suits a target, and it ends the process if not. Both pipelines run this on
    their input.
  }];
  let options = [
    Option<"trustKernels", "trust-kernels", "bool", /*default=*/"false",
           "Let kernels and their launches through unchecked">,
  ];
}

def CheckLimitsPass : Pass<"moe-check-limits"> {
  let summary = "Refuse a module that is past a limit which no verifier sees";
  let description = [{
    Fails at a tensor of any op that has too many elements or axes, and at too
    long a chain of scalar ops, each of which uses the one before. Both pipelines
    start with this. [Largest sizes](limits.md) has the numbers.
  }];
}

def SerializeKernelsPass : Pass<"moe-serialize-kernels", "::mlir::ModuleOp"> {
  let summary = "Compile each `gpu.module` to a `gpu.binary` of PTX";
  let description = [{
    Each module must have one `#nvvm.target`, and hold only `llvm` and `nvvm`
    ops. Unlike `gpu-module-to-binary`, this compiles the modules in parallel
    and never looks for a CUDA Toolkit or links libdevice: a call to a function
    that the module does not define is an error, and so is a name that is no
    identifier in PTX.
  }];
}

#endif // MOE_COMPILER_PASSES_TD
