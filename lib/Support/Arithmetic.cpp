//===- Arithmetic.cpp - Arithmetic that no target has ---------------------===//

#include "moe/Support/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static bool isArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

static bool isHalf(Type type) {
  return isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(type));
}

static bool onlyMovesBits(Operation *op) {
  return isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op);
}

static LogicalResult checkSupported(Operation *op, StringRef target) {
  for (Type shaped :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes())) {
    Type type = getElementTypeOrSelf(shaped);
    if (isa<Float8E4M3FNType, Float8E8M0FNUType>(type) && onlyMovesBits(op))
      continue;
    if (isa<FloatType>(type) && !isHalf(type) && !type.isF32() && !type.isF64())
      return op->emitOpError("computes in ")
             << type << ", but the " << target
             << " target has only bf16, f16, f32 and f64";
    if (type.isInteger() && type.getIntOrFloatBitWidth() > 64)
      return op->emitOpError("computes in ")
             << type << ", but the " << target
             << " target's integers have at most 64 bits";
    if (type.isInteger(0))
      return op->emitOpError("computes in ") << type << ", which has no bits";
  }
  auto truncation = dyn_cast<arith::TruncFOp>(op);
  if (!truncation)
    return success();
  std::optional<arith::RoundingMode> mode = truncation.getRoundingmode();
  if (mode && mode != arith::RoundingMode::to_nearest_even)
    return op->emitOpError("rounds '")
           << stringifyRoundingMode(*mode) << "', but the " << target
           << " target rounds only 'to_nearest_even'";
  return success();
}

static Type withF32Elements(Type type) {
  Type f32 = Float32Type::get(type.getContext());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(f32) : f32;
}

static void computeInF32(IRRewriter &rewriter, Operation *op) {
  if (onlyMovesBits(op))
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

LogicalResult moe::legalizeArithmeticTypes(Operation *root, StringRef target) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isArithmetic(op))
      ops.push_back(op);
  });

  IRRewriter rewriter(root->getContext());
  for (Operation *op : ops) {
    if (failed(checkSupported(op, target)))
      return failure();
    computeInF32(rewriter, op);
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Expansions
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

static LogicalResult expandIsFinite(math::IsFiniteOp op,
                                    PatternRewriter &rewriter) {
  rewriter.replaceOp(op, compareMagnitude(rewriter, arith::CmpFPredicate::OLT,
                                          op.getOperand(), APFloat::getInf));
  return success();
}

static LogicalResult expandIsInf(math::IsInfOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, compareMagnitude(rewriter, arith::CmpFPredicate::OEQ,
                                          op.getOperand(), APFloat::getInf));
  return success();
}

static LogicalResult expandIsNaN(math::IsNaNOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<arith::CmpFOp>(op, arith::CmpFPredicate::UNO,
                                             op.getOperand(), op.getOperand());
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

/// LLVM 22's cost model crashes on a vector of its own `sincos`.
static LogicalResult splitSincos(math::SincosOp op, PatternRewriter &rewriter) {
  Value sine = math::SinOp::create(rewriter, op.getLoc(), op.getOperand());
  Value cosine = math::CosOp::create(rewriter, op.getLoc(), op.getOperand());
  rewriter.replaceOp(op, {sine, cosine});
  return success();
}

void moe::populateCommonExpansionPatterns(RewritePatternSet &patterns) {
  patterns.add(expandClamp);
  patterns.add(expandIsFinite);
  patterns.add(expandIsInf);
  patterns.add(expandIsNaN);
  patterns.add(expandIsNormal);
  patterns.add(splitSincos);
}
