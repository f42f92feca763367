//===- Passes.td - Passes from linalg to gpu and nvvm ------*- tablegen -*-===//

#ifndef MOE_CONVERSION_LINALGTOGPU_PASSES_TD
#define MOE_CONVERSION_LINALGTOGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToGPUPass
    : Pass<"moe-convert-linalg-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Replace linalg ops on buffers by generated kernels";
  let description = [{
    Makes a kernel of each structured `linalg` op on memrefs, and of each
    `memref.copy` that is not contiguous. A buffer that is no view of another
    must start at a multiple of 16 bytes.

    - `moe_reduce` gives a block to each result of a sum, product, minimum,
      maximum or bitwise reduction over long rows. The ops right before and
      after it join that kernel if they keep to the same rows, so a norm or a
      softmax is one launch.
    - `moe_map` gives a thread to each vector of results of any other op, and
      reduces in order. A matrix product that ends here gets a remark.

    A body may hold `arith`, `math` and `scf` ops, `affine.apply`,
    `linalg.index`, `memref.dim`, `memref.load` and `cf.assert`, which traps.
  }];
  let options = [
    Option<"chip", "chip", "std::string", /*default=*/"\"sm_90a\"",
           "The GPU to generate kernels for">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::gpu::GPUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

#endif // MOE_CONVERSION_LINALGTOGPU_PASSES_TD
