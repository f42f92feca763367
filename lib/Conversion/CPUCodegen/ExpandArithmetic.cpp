//===- ExpandArithmetic.cpp - Arithmetic that a CPU lacks -----------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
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

static bool isArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

static bool isHalf(Type type) {
  return isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(type));
}

static LogicalResult checkSupported(Operation *op) {
  for (Type shaped :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes())) {
    Type type = getElementTypeOrSelf(shaped);
    if (isa<FloatType>(type) && !isHalf(type) && !type.isF32() && !type.isF64())
      return op->emitOpError("computes in ")
             << type << ", but the CPU target has only bf16, f16, f32 and f64";
    if (type.isInteger() && type.getIntOrFloatBitWidth() > 64)
      return op->emitOpError("computes in ")
             << type << ", but the CPU target's integers have at most 64 bits";
  }
  auto truncation = dyn_cast<arith::TruncFOp>(op);
  if (!truncation)
    return success();
  std::optional<arith::RoundingMode> mode = truncation.getRoundingmode();
  if (mode && mode != arith::RoundingMode::to_nearest_even)
    return op->emitOpError("rounds '")
           << stringifyRoundingMode(*mode)
           << "', but the CPU target rounds only 'to_nearest_even'";
  return success();
}

//===----------------------------------------------------------------------===//
// 16-bit floats
//===----------------------------------------------------------------------===//

static Type withF32Elements(Type type) {
  Type f32 = Float32Type::get(type.getContext());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(f32) : f32;
}

/// Leaves conversions to and from f32 as the only arithmetic on 16-bit floats.
static void computeInF32(IRRewriter &rewriter, Operation *op) {
  if (isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return;
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    truncation.removeRoundingmodeAttr();
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      (getElementTypeOrSelf(op->getOperand(0)).isF32() ||
       getElementTypeOrSelf(op->getResult(0)).isF32()))
    return;

  rewriter.setInsertionPoint(op);
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = operand.get().getType(); isHalf(type))
      operand.set(arith::ExtFOp::create(rewriter, op->getLoc(),
                                        withF32Elements(type), operand.get()));

  rewriter.setInsertionPointAfter(op);
  for (OpResult result : op->getResults()) {
    Type type = result.getType();
    if (!isHalf(type))
      continue;
    result.setType(withF32Elements(type));
    auto rounded =
        arith::TruncFOp::create(rewriter, op->getLoc(), type, result);
    rewriter.replaceAllUsesExcept(result, rounded, rounded);
  }
}

static bool isBF16Conversion(Operation *op) {
  return getElementTypeOrSelf(op->getOperand(0)).isBF16() ||
         getElementTypeOrSelf(op->getResult(0)).isBF16();
}

//===----------------------------------------------------------------------===//
// Ops without a lowering to LLVM
//===----------------------------------------------------------------------===//

/// Upstream's expansion in MLIR 22 swaps the bounds.
static LogicalResult expandClamp(math::ClampFOp op, PatternRewriter &rewriter) {
  Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMax());
  rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin());
  return success();
}

/// Compares the magnitude of `x` with the number that `getBound` gives.
static Value compareMagnitude(PatternRewriter &rewriter,
                              arith::CmpFPredicate predicate, Value x,
                              APFloat (*getBound)(const llvm::fltSemantics &,
                                                  bool)) {
  auto type = cast<FloatType>(getElementTypeOrSelf(x));
  Value bound = createScalarOrSplatConstant(
      rewriter, x.getLoc(), x.getType(),
      getBound(type.getFloatSemantics(), /*Negative=*/false));
  Value magnitude = math::AbsFOp::create(rewriter, x.getLoc(), x);
  return arith::CmpFOp::create(rewriter, x.getLoc(), predicate, magnitude,
                               bound);
}

static LogicalResult expandIsInf(math::IsInfOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, compareMagnitude(rewriter, arith::CmpFPredicate::OEQ,
                                          op.getOperand(), APFloat::getInf));
  return success();
}

static LogicalResult expandIsNormal(math::IsNormalOp op,
                                    PatternRewriter &rewriter) {
  Value isFinite = compareMagnitude(rewriter, arith::CmpFPredicate::OLT,
                                    op.getOperand(), APFloat::getInf);
  Value isLarge =
      compareMagnitude(rewriter, arith::CmpFPredicate::OGE, op.getOperand(),
                       APFloat::getSmallestNormalized);
  rewriter.replaceOpWithNewOp<arith::AndIOp>(op, isFinite, isLarge);
  return success();
}

static LogicalResult expandMissingOps(ModuleOp module) {
  MLIRContext *context = module.getContext();
  ConversionTarget target(*context);
  RewritePatternSet patterns(context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });

  target.addDynamicallyLegalOp<arith::ExtFOp, arith::TruncFOp>(
      [](Operation *op) { return !isBF16Conversion(op); });
  arith::populateExpandBFloat16Patterns(patterns);

  target.addIllegalOp<math::ClampFOp, math::IsInfOp, math::IsNormalOp>();
  patterns.add(expandClamp);
  patterns.add(expandIsInf);
  patterns.add(expandIsNormal);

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
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isArithmetic(op))
        ops.push_back(op);
    });

    IRRewriter rewriter(&getContext());
    for (Operation *op : ops) {
      if (failed(checkSupported(op)))
        return signalPassFailure();
      computeInF32(rewriter, op);
    }
    if (failed(expandMissingOps(getOperation())))
      signalPassFailure();
  }
};

} // namespace
