//===- KeepLoopsRolled.cpp - Shorter compiles for CPUs --------------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUKEEPLOOPSROLLEDPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

static LLVM::LoopAnnotationAttr getNoUnrollAnnotation(MLIRContext *context) {
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  return LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {});
}

namespace {

struct CPUKeepLoopsRolledPass
    : moe::impl::CPUKeepLoopsRolledPassBase<CPUKeepLoopsRolledPass> {
  void runOnOperation() override {
    Attribute annotation = getNoUnrollAnnotation(&getContext());
    getOperation()->walk(
        [&](scf::ForOp loop) { loop->setAttr("loop_annotation", annotation); });
  }
};

} // namespace
