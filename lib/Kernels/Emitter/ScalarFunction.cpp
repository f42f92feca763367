//===- ScalarFunction.cpp - Regions as instructions of the GPU ------------===//

#include "Elementary.h"
#include "moe/Support/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

static std::optional<float> getConstant(Value value) {
  FloatAttr constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return std::nullopt;
  return constant.getValue().convertToFloat();
}

/// Tells whether `value` is 1 + e^x. Its reciprocal leaves the normal numbers
/// only where a sigmoid is as good as 0.
static bool isSigmoidDivisor(Value value) {
  auto exponential = m_Op<math::ExpOp>();
  return matchPattern(value, m_Op<arith::AddFOp>(exponential, m_OneFloat())) ||
         matchPattern(value, m_Op<arith::AddFOp>(m_OneFloat(), exponential));
}

static std::optional<F32> expandDivision(arith::DivFOp op, F32 x, F32 y) {
  // floor(6 / 3) must be 2, so a quotient that becomes an integer is IEEE's.
  if (llvm::any_of(op->getUsers(),
                   llvm::IsaPred<math::CeilOp, math::FloorOp, math::RoundEvenOp,
                                 math::RoundOp, math::TruncOp, arith::FPToSIOp,
                                 arith::FPToUIOp>))
    return std::nullopt;
  if (isSigmoidDivisor(op.getRhs()))
    return x * elementary::reciprocal(y);
  std::optional<float> divisor = getConstant(op.getRhs());
  if (divisor && std::isnormal(*divisor) && std::isnormal(1 / *divisor))
    return x * (1 / *divisor);
  return elementary::divide(x, y);
}

static F32 expandIntegerPower(ImplicitLocOpBuilder &b, F32 x, Value exponent) {
  // A large exponent's parity does not survive its conversion.
  Pred isOdd(b, convertScalarToDtype(b, b.getLoc(), exponent, b.getI1Type(),
                                     /*isUnsignedCast=*/false));
  F32 size = abs(x);
  F32 power = elementary::pow(size, convertToFloat(b, exponent));
  return select(isOdd, copySign(power, x), power);
}

/// Returns what replaces `op`, which gives one f32, if anything does.
static std::optional<F32> approximateOp(ImplicitLocOpBuilder &b,
                                        Operation *op) {
  F32 x(b, op->getOperands().front()), y(b, op->getOperands().back());
  return llvm::TypeSwitch<Operation *, std::optional<F32>>(op)
      .Case([&](arith::DivFOp divide) { return expandDivision(divide, x, y); })
      .Case([&](arith::RemFOp) { return elementary::fmod(x, y); })
      .Case([&](math::Atan2Op) { return elementary::atan2(x, y); })
      .Case([&](math::PowFOp) { return elementary::pow(x, y); })
      .Case([&](math::FPowIOp power) {
        return expandIntegerPower(b, x, power.getRhs());
      })
      .Case([&](math::ExpOp) { return roughExp(x); })
      .Case([&](math::AcosOp) { return elementary::acos(x); })
      .Case([&](math::AcoshOp) { return elementary::acosh(x); })
      .Case([&](math::AsinOp) { return elementary::asin(x); })
      .Case([&](math::AsinhOp) { return elementary::asinh(x); })
      .Case([&](math::AtanOp) { return elementary::atan(x); })
      .Case([&](math::AtanhOp) { return elementary::atanh(x); })
      .Case([&](math::CbrtOp) { return elementary::cbrt(x); })
      .Case([&](math::CosOp) { return elementary::cos(x); })
      .Case([&](math::CoshOp) { return elementary::cosh(x); })
      .Case([&](math::ErfOp) { return elementary::erf(x); })
      .Case([&](math::ErfcOp) { return elementary::erfc(x); })
      .Case([&](math::Exp2Op) { return elementary::exp2(x); })
      .Case([&](math::ExpM1Op) { return elementary::expm1(x); })
      .Case([&](math::LogOp) { return elementary::log(x); })
      .Case([&](math::Log10Op) { return elementary::log10(x); })
      .Case([&](math::Log1pOp) { return elementary::log1p(x); })
      .Case([&](math::Log2Op) { return elementary::log2(x); })
      .Case([&](math::RsqrtOp) { return elementary::rsqrt(x); })
      .Case([&](math::SinOp) { return elementary::sin(x); })
      .Case([&](math::SinhOp) { return elementary::sinh(x); })
      .Case([&](math::SqrtOp) { return elementary::sqrt(x); })
      .Case([&](math::TanOp) { return elementary::tan(x); })
      .Case([&](math::TanhOp) { return elementary::tanh(x); })
      .Default([](Operation *) { return std::nullopt; });
}

/// Replaces the f32 functions of `body` with approximations.
static void approximateFunctions(Block &body) {
  // Users go first, so that a division still sees what its divisor is made of.
  SmallVector<Operation *> ops;
  body.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : llvm::reverse(ops)) {
    if (op->getNumOperands() == 0 || op->getNumResults() != 1 ||
        !op->getResult(0).getType().isF32())
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (std::optional<F32> result = approximateOp(b, op)) {
      op->getResult(0).replaceAllUsesWith(result->materialize(b));
      op->erase();
    }
  }
}

/// Squares and multiplies, once for each bit of the exponent.
static LogicalResult expandIPowI(math::IPowIOp op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type type = op.getType();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  Value one = arith::ConstantOp::create(b, b.getOneAttr(type));
  Value power = one, factor = op.getLhs(), bits = op.getRhs();
  for (unsigned i = 0; i < type.getIntOrFloatBitWidth(); ++i) {
    Value isSet = convertScalarToDtype(b, b.getLoc(), bits, b.getI1Type(),
                                       /*isUnsignedCast=*/false);
    power = arith::SelectOp::create(
        b, isSet, arith::MulIOp::create(b, power, factor), power);
    factor = arith::MulIOp::create(b, factor, factor);
    bits = arith::ShRUIOp::create(b, bits, one);
  }
  // A negative power truncates to 0, unless it is one of 1 or -1.
  Value isNegative =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, op.getRhs(), zero);
  Value isLarge = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ugt, math::AbsIOp::create(b, op.getLhs()), one);
  rewriter.replaceOpWithNewOp<arith::SelectOp>(
      op, arith::AndIOp::create(b, isNegative, isLarge), zero, power);
  return success();
}

static LogicalResult expandRsqrt(math::RsqrtOp op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value one = arith::ConstantOp::create(b, b.getOneAttr(op.getType()));
  rewriter.replaceOpWithNewOp<arith::DivFOp>(
      op, one, math::SqrtOp::create(b, op.getOperand()));
  return success();
}

/// Rewrites an op for which the GPU has an exact instruction.
template <typename OpTy, typename IntrinsicTy>
static LogicalResult useIntrinsic(OpTy op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<IntrinsicTy>(op, op->getResultTypes(),
                                           op->getOperands());
  return success();
}

/// Likewise, where the intrinsic has a flag that makes one operand poison.
template <typename OpTy, typename IntrinsicTy>
static LogicalResult useTotalIntrinsic(OpTy op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<IntrinsicTy>(op, op.getType(), op.getOperand(),
                                           false);
  return success();
}

/// Rewrites ops to simpler ones. What is left over is reported later.
static void simplify(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  populateCommonExpansionPatterns(patterns);
  populateMathAlgebraicSimplificationPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  (void)applyPatternsGreedily(function, std::move(patterns));
}

/// Lowers the ops that need no approximation, in any type.
static void lowerExactOps(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  patterns.add(expandIPowI);
  patterns.add(expandRsqrt);
  patterns.add(useIntrinsic<math::AbsFOp, LLVM::FAbsOp>);
  patterns.add(useIntrinsic<math::CeilOp, LLVM::FCeilOp>);
  patterns.add(useIntrinsic<math::CopySignOp, LLVM::CopySignOp>);
  patterns.add(useIntrinsic<math::CtPopOp, LLVM::CtPopOp>);
  patterns.add(useIntrinsic<math::FloorOp, LLVM::FFloorOp>);
  patterns.add(useIntrinsic<math::FmaOp, LLVM::FMAOp>);
  patterns.add(useIntrinsic<math::RoundEvenOp, LLVM::RoundEvenOp>);
  patterns.add(useIntrinsic<math::RoundOp, LLVM::RoundOp>);
  patterns.add(useIntrinsic<math::SqrtOp, LLVM::SqrtOp>);
  patterns.add(useIntrinsic<math::TruncOp, LLVM::FTruncOp>);
  patterns.add(useTotalIntrinsic<math::AbsIOp, LLVM::AbsOp>);
  patterns.add(
      useTotalIntrinsic<math::CountLeadingZerosOp, LLVM::CountLeadingZerosOp>);
  patterns.add(useTotalIntrinsic<math::CountTrailingZerosOp,
                                 LLVM::CountTrailingZerosOp>);
  (void)applyPatternsGreedily(function, std::move(patterns));
}

static WalkResult checkLowered(Operation *op) {
  if (isa<math::MathDialect>(op->getDialect()) ||
      isa<arith::RemFOp, arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return emitError(op->getLoc())
           << "'" << op->getName() << "' giving " << op->getResultTypes()
           << " has no lowering for the GPU";
  return success();
}

std::optional<ScalarFunction> ScalarFunction::expand(Region &region) {
  ImplicitLocOpBuilder b(region.getLoc(), region.getContext());
  auto function = func::FuncOp::create(
      b, "scalar", b.getFunctionType(region.getArgumentTypes(), {}));
  ScalarFunction expanded(function);
  Block *body = function.addEntryBlock();
  b.setInsertionPointToStart(body);
  IRMapping mapping;
  mapping.map(region.getArguments(), body->getArguments());
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(region, region, outside);
  for (Value value : outside) {
    if (matchPattern(value, m_Constant())) {
      b.clone(*value.getDefiningOp(), mapping);
      continue;
    }
    expanded.captures.push_back(value);
    mapping.map(value, body->addArgument(value.getType(), value.getLoc()));
  }
  for (Operation &op : region.front())
    b.clone(op, mapping);
  Operation *yield = &body->back();
  func::ReturnOp::create(b, yield->getOperands());
  function.setType(
      b.getFunctionType(body->getArgumentTypes(), yield->getOperandTypes()));
  yield->erase();

  if (failed(legalizeArithmeticTypes(function, "GPU")))
    return std::nullopt;
  simplify(function);
  approximateFunctions(expanded.getBody());
  lowerExactOps(function);
  if (function.walk(checkLowered).wasInterrupted())
    return std::nullopt;
  return expanded;
}

F32 ScalarFunction::emit(ImplicitLocOpBuilder &b,
                         ArrayRef<F32> arguments) const {
  SmallVector<Value> values =
      llvm::map_to_vector(arguments, [&](F32 x) { return x.materialize(b); });
  return {b, emitValues(b, values).front()};
}

SmallVector<Value> ScalarFunction::emitValues(OpBuilder &b,
                                              ValueRange arguments) const {
  IRMapping mapping;
  mapping.map(getBody().getArguments(), arguments);
  for (Operation &op : getBody().without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(
      getBody().getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}
