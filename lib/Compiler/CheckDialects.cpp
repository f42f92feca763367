//===- CheckDialects.cpp - Refusing code that is already lowered ----------===//

#include "moe/Compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CHECKDIALECTSPASS
#include "moe/Compiler/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

static bool holdsVector(Type type) {
  return type.walk([](VectorType) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

static bool makesVector(Operation *op) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (llvm::any_of(block.getArgumentTypes(), holdsVector))
        return true;
  return llvm::any_of(op->getResultTypes(), holdsVector);
}

static WalkResult check(Operation *op, bool trustKernels) {
  if (isa<gpu::BinaryOp, gpu::GPUModuleOp, gpu::LaunchFuncOp>(op)) {
    if (trustKernels)
      return WalkResult::skip();
    return emitError(op->getLoc())
           << "cannot check the kernels of a '" << op->getName()
           << "'; set 'trust-kernels' to compile them anyway";
  }
  StringRef dialect = op->getName().getDialectNamespace();
  if (llvm::is_contained({"gpu", "llvm", "nvvm", "vector"}, dialect))
    return emitError(op->getLoc())
           << "cannot compile '" << op->getName()
           << "'; use ops of linalg, tensor, arith and math";
  if (makesVector(op))
    return emitError(op->getLoc()) << "cannot compile '" << op->getName()
                                   << "' on vectors; use tensors or scalars";
  if (isa<ModuleOp>(op))
    for (NamedAttribute attribute : op->getDiscardableAttrs())
      if (attribute.getName().strref().starts_with("llvm."))
        return emitError(op->getLoc())
               << "cannot compile a module with the attribute "
               << attribute.getName();
  return success();
}

namespace {
struct CheckDialectsPass : moe::impl::CheckDialectsPassBase<CheckDialectsPass> {
  using Base::Base;

  void runOnOperation() override {
    WalkResult result = getOperation()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { return check(op, trustKernels); });
    if (result.wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
