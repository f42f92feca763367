//===- ExpandArithmetic.cpp - Arithmetic that a CPU lacks -----------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"
#include "moe/Support/Arithmetic.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUEXPANDARITHMETICPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

static bool isBF16Conversion(Operation *op) {
  return getElementTypeOrSelf(op->getOperand(0)).isBF16() ||
         getElementTypeOrSelf(op->getResult(0)).isBF16();
}

static LogicalResult expandMissingOps(ModuleOp module) {
  MLIRContext *context = module.getContext();
  ConversionTarget target(*context);
  RewritePatternSet patterns(context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });

  target.addDynamicallyLegalOp<arith::ExtFOp, arith::TruncFOp>(
      [](Operation *op) { return !isBF16Conversion(op); });
  arith::populateExpandBFloat16Patterns(patterns);

  target.addIllegalOp<math::ClampFOp, math::IsInfOp, math::IsNormalOp,
                      math::SincosOp>();
  moe::populateCommonExpansionPatterns(patterns);

  target
      .addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
  populateMathToLibmConversionPatterns(patterns);

  return applyPartialConversion(module, target, std::move(patterns));
}

namespace {

struct CPUExpandArithmeticPass
    : moe::impl::CPUExpandArithmeticPassBase<CPUExpandArithmeticPass> {
  void runOnOperation() override {
    if (failed(moe::legalizeArithmeticTypes(getOperation(), "CPU")) ||
        failed(expandMissingOps(getOperation())))
      signalPassFailure();
  }
};

} // namespace
