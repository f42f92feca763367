//===- Math.cpp - Elementary functions in kernels -------------------------===//

#include "moe/Kernels/Emitter/Math.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

/// Applies one of the special function unit's approximations.
static F32 approximate(StringRef intrinsic, F32 x) {
  ImplicitLocOpBuilder &b = *x.getBuilder();
  auto call = LLVM::CallIntrinsicOp::create(
      b, b.getF32Type(), b.getStringAttr("llvm.nvvm." + intrinsic),
      x.materialize(b));
  return {b, call.getResult(0)};
}

F32 kernels::exp(F32 x) {
  // Beyond this the result is 0 or infinite; infinite x would make NaN below.
  constexpr float kLimit = 128;
  constexpr float kLog2eHigh = llvm::numbers::log2ef;
  constexpr float kLog2eLow = llvm::numbers::log2e - double(kLog2eHigh);
  x = min(max(x, -kLimit), kLimit);
  // The exponent's rounding error would grow with x, so it is put back.
  F32 exponent = x * kLog2eHigh;
  F32 lost = fma(x, kLog2eLow, fma(x, kLog2eHigh, exponent * -1));
  F32 correction = fma(lost, llvm::numbers::ln2f, 1);
  return approximate("ex2.approx", exponent) * correction;
}

F32 kernels::roughExp(F32 x) {
  return approximate("ex2.approx.ftz", x * llvm::numbers::log2ef);
}

F32 kernels::divideByModerate(F32 dividend, F32 divisor) {
  F32 inverse = approximate("rcp.approx.ftz.f", divisor);
  F32 quotient = dividend * inverse;
  return fma(fma(quotient * -1, divisor, dividend), inverse, quotient);
}

F32 kernels::sigmoid(F32 x) {
  F32 small = exp(abs(x) * -1);
  return divideByModerate(select(x < 0, small, 1), small + 1);
}

/// Returns log(1 + x) for x in [0, 1], as the series of 2 atanh(x / (x + 2)).
static F32 log1pOfFraction(F32 x) {
  constexpr int kLastPower = 15;
  F32 twice = divideByModerate(x, fma(x, 0.5f, 1));
  F32 square = twice * twice * 0.25f;
  F32 series = 1.0f / kLastPower;
  for (int power = kLastPower - 2; power > 1; power -= 2)
    series = fma(series, square, 1.0f / power);
  return fma(twice * square, series, twice);
}

F32 kernels::sqrtSoftplus(F32 x) {
  F32 tail = log1pOfFraction(exp(abs(x) * -1));
  return approximate("sqrt.approx.f", max(x, 0) + tail);
}

/// Rewrites an f32 `OpTy` to what `Expand` makes of its operands.
template <typename OpTy, F32 (*Expand)(ArrayRef<F32>)>
static LogicalResult expandF32(OpTy op, PatternRewriter &rewriter) {
  if (!op.getType().isF32())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto operands = llvm::map_to_vector(op->getOperands(),
                                      [&](Value v) { return F32(b, v); });
  rewriter.replaceOp(op, Expand(operands).materialize(b));
  return success();
}

// An activation is rounded to 16 bits, so these approximations lose nothing.
static F32 fastExp2(ArrayRef<F32> x) {
  return approximate("ex2.approx.ftz", x[0]);
}
static F32 fastExp(ArrayRef<F32> x) { return roughExp(x[0]); }
static F32 fastRsqrt(ArrayRef<F32> x) {
  return approximate("rsqrt.approx.f", x[0]);
}
static F32 fastSqrt(ArrayRef<F32> x) {
  return approximate("sqrt.approx.f", x[0]);
}
static F32 fastDivide(ArrayRef<F32> x) {
  return x[0] * approximate("rcp.approx.ftz.f", x[1]);
}

/// Evaluates a polynomial, given its highest coefficient first.
static F32 evaluate(ArrayRef<float> coefficients, F32 x) {
  F32 sum = coefficients.front();
  for (float coefficient : coefficients.drop_front())
    sum = fma(sum, x, coefficient);
  return sum;
}

/// Upstream's erf takes three times the instructions, and makes wide tiles
/// spill.
static F32 fastErf(ArrayRef<F32> operands) {
  F32 x = operands[0], square = x * x, size = max(x, x * -1);
  // Abramowitz and Stegun's 7.1.26, whose error is absolute; so near 0, Taylor.
  F32 t = approximate("rcp.approx.ftz.f", fma(size, 0.3275911f, 1));
  F32 factor = evaluate(
      {-1.061405429f, 1.453152027f, -1.421413741f, 0.284496736f, -0.254829592f},
      t);
  F32 far = fma(factor * t, fastExp(square * -1), 1);
  F32 near =
      x * evaluate({-0.026866171f, 0.112837917f, -0.376126389f, 1.128379167f},
                   square);
  return select(toBits(size) < llvm::bit_cast<int32_t>(0.25f), near,
                fromBits(toBits(far) | (toBits(x) & INT32_MIN)));
}

/// Rewrites an op for which the GPU has an exact instruction.
template <typename OpTy, typename IntrinsicTy>
static LogicalResult useIntrinsic(OpTy op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<IntrinsicTy>(op, op->getResultTypes(),
                                           op->getOperands());
  return success();
}

static void populateExpansions(RewritePatternSet &patterns) {
  constexpr int kPreferred = 3;
  patterns.add(useIntrinsic<math::AbsFOp, LLVM::FAbsOp>, kPreferred);
  patterns.add(useIntrinsic<math::CeilOp, LLVM::FCeilOp>, kPreferred);
  patterns.add(useIntrinsic<math::CopySignOp, LLVM::CopySignOp>, kPreferred);
  patterns.add(useIntrinsic<math::FloorOp, LLVM::FFloorOp>, kPreferred);
  patterns.add(useIntrinsic<math::FmaOp, LLVM::FMAOp>, kPreferred);
  patterns.add(useIntrinsic<math::RoundEvenOp, LLVM::RoundEvenOp>, kPreferred);
  patterns.add(useIntrinsic<math::RoundOp, LLVM::RoundOp>, kPreferred);
  patterns.add(useIntrinsic<math::TruncOp, LLVM::FTruncOp>, kPreferred);
  patterns.add(expandF32<arith::DivFOp, fastDivide>, kPreferred);
  patterns.add(expandF32<math::ErfOp, fastErf>, kPreferred);
  patterns.add(expandF32<math::Exp2Op, fastExp2>, kPreferred);
  patterns.add(expandF32<math::ExpOp, fastExp>, kPreferred);
  patterns.add(expandF32<math::RsqrtOp, fastRsqrt>, kPreferred);
  patterns.add(expandF32<math::SqrtOp, fastSqrt>, kPreferred);

  auto all = [](StringRef) { return true; };
  populateMathF32ExpansionPatterns(patterns, all, /*benefit=*/2);
  populateMathPolynomialApproximationPatterns(patterns, all, /*benefit=*/2);
  populateMathAlgebraicSimplificationPatterns(patterns);
  math::populateExpansionPatterns(patterns);
}

static bool hasInstruction(Operation &op) {
  auto isNative = [](Type type) {
    return type.isSignlessInteger() ||
           isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(type);
  };
  return !isa<math::MathDialect>(op.getDialect()) && !isa<arith::RemFOp>(op) &&
         llvm::all_of(op.getResultTypes(), isNative);
}

std::optional<ScalarFunction> ScalarFunction::expand(Region &region) {
  ImplicitLocOpBuilder b(region.getLoc(), region.getContext());
  auto function = func::FuncOp::create(
      b, "scalar",
      b.getFunctionType(region.getArgumentTypes(), b.getF32Type()));
  ScalarFunction expanded(function);
  IRMapping mapping;
  region.cloneInto(&function.getBody(), mapping);
  Operation *yield = expanded.getBody().getTerminator();
  b.setInsertionPoint(yield);
  func::ReturnOp::create(b, yield->getOperands());
  yield->erase();

  RewritePatternSet patterns(b.getContext());
  populateExpansions(patterns);
  // What is left over is reported below.
  (void)applyPatternsGreedily(function, std::move(patterns));
  for (Operation &op : expanded.getBody()) {
    if (!hasInstruction(op)) {
      emitError(op.getLoc())
          << "'" << op.getName() << "' giving " << op.getResultTypes()
          << " has no lowering for the GPU";
      return std::nullopt;
    }
  }
  return expanded;
}

F32 ScalarFunction::emit(ImplicitLocOpBuilder &b,
                         ArrayRef<F32> arguments) const {
  IRMapping mapping;
  for (auto [parameter, argument] :
       llvm::zip_equal(getBody().getArguments(), arguments))
    mapping.map(parameter, argument.materialize(b));
  for (Operation &op : getBody().without_terminator())
    b.clone(op, mapping);
  return {b, mapping.lookup(getBody().getTerminator()->getOperand(0))};
}
