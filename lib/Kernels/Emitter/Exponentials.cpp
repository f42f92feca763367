//===- Exponentials.cpp - Functions built on 2^x and log2(x) --------------===//
//
// Most of these choose between the special function unit's result and, where
// that would lose digits by cancellation, a Taylor series.
//
//===----------------------------------------------------------------------===//

#include "Elementary.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <limits>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;
using namespace mlir::moe::kernels::elementary;

using Limits = std::numeric_limits<float>;
using llvm::numbers::ln2f;
using llvm::numbers::log2ef;

F32 elementary::expm1(F32 x) {
  F32 near = x * evaluate({1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24,
                           1.0f / 6, 0.5f, 1},
                          x);
  return select(abs(x) < 0.375f, near, roughExp(x) - 1);
}

//===----------------------------------------------------------------------===//
// Logarithms
//===----------------------------------------------------------------------===//

/// Between 0.5 and 2 its error is absolute.
static F32 roughLog2(F32 x) { return approximate("lg2.approx.f", x); }

/// Returns the logarithm of `x`, which is 1 + `excess`, to the base e^`lnBase`.
static F32 logarithm(F32 x, F32 excess, double lnBase) {
  // log(x) = 2 atanh((x - 1) / (x + 1))
  F32 twice = excess * reciprocal(fma(excess, 0.5f, 1));
  F32 near =
      twice * evaluate({1.0f / 448, 1.0f / 80, 1.0f / 12, 1}, twice * twice);
  return select(abs(excess) < 0.25f, near * static_cast<float>(1 / lnBase),
                roughLog2(x) * static_cast<float>(llvm::numbers::ln2 / lnBase));
}

F32 elementary::log(F32 x) { return logarithm(x, x - 1, 1); }
F32 elementary::log1p(F32 x) { return logarithm(x + 1, x, 1); }
F32 elementary::log2(F32 x) { return logarithm(x, x - 1, llvm::numbers::ln2); }
F32 elementary::log10(F32 x) {
  return logarithm(x, x - 1, llvm::numbers::ln10);
}

//===----------------------------------------------------------------------===//
// Powers
//===----------------------------------------------------------------------===//

/// Returns two floats whose sum is log2(x) to 28 bits, for finite x > 0.
static std::pair<F32, F32> preciseLog2(F32 x) {
  // x = 2^whole * (1 + excess), with 1 + excess between sqrt(0.5) and sqrt(2).
  ImplicitLocOpBuilder &b = *x.getBuilder();
  Pred isSubnormal = x < Limits::min();
  I32 bits = toBits(select(isSubnormal, x * 0x1p23f, x));
  I32 exponent =
      (bits - llvm::bit_cast<int32_t>(llvm::numbers::inv_sqrt2f)) & -(1 << 23);
  F32 whole = fma(convertToFloat(b, exponent.materialize(b)), 0x1p-23f,
                  select(isSubnormal, F32(-23), F32(0)));
  F32 excess = fromBits(bits - exponent) - 1;

  // atanh(excess / (excess + 2)) = ratio + rest
  F32 inverse = reciprocal(excess + 2);
  F32 ratio = excess * inverse, square = ratio * ratio;
  F32 lost = fma(ratio * -1, excess, fma(ratio, -2, excess)) * inverse;
  F32 series =
      evaluate({1.0f / 11, 1.0f / 9, 1.0f / 7, 1.0f / 5, 1.0f / 3}, square);
  F32 rest = fma(square, fma(ratio, series, lost), lost);

  constexpr float kScaleHigh = 2 * log2ef;
  constexpr float kScaleLow = 2 * llvm::numbers::log2e - double(kScaleHigh);
  F32 high = fma(ratio, kScaleHigh, whole);
  F32 low = fma(ratio, kScaleHigh, whole - high);
  low = fma(rest, kScaleHigh, fma(ratio, kScaleLow, low));
  F32 sum = high + low;
  return {sum, low - (sum - high)};
}

/// False for NaN.
static Pred isZero(F32 x) { return abs(x) < Limits::denorm_min(); }

/// True for infinities and false for NaN.
static Pred isInteger(F32 x) {
  ImplicitLocOpBuilder &b = *x.getBuilder();
  F32 whole(b, LLVM::FTruncOp::create(b, x.materialize(b)));
  return !((abs(whole) < abs(x)) | isNaN(x));
}

F32 elementary::pow(F32 x, F32 y) {
  F32 size = abs(x);
  Pred isOrdinary = (0 < size) & (size < Limits::infinity());
  auto [high, low] = preciseLog2(size);
  F32 exponent = y * select(isOrdinary, high, roughLog2(size));
  F32 lost = fma(y, low, fma(y, high, exponent * -1));
  // Beyond this the power is 0 or infinite, and `lost` may be anything.
  F32 correction = select(abs(exponent) < 256, fma(lost, ln2f, 1), 1);
  F32 power = approximate("ex2.approx", exponent) * correction;
  power = select(isZero(y) | isZero(size - 1), 1, power);

  Pred isWhole = isInteger(y);
  power = select(isWhole & !isInteger(y * 0.5f), copySign(power, x), power);
  return select(isOrdinary & (x < 0) & !isWhole, Limits::quiet_NaN(), power);
}

F32 elementary::cbrt(F32 x) {
  F32 size = abs(x);
  F32 rough = exp2(roughLog2(size) * (1.0f / 3));
  // A step of Newton's method, which makes NaN of 0 and of infinity.
  F32 step = fma(size, reciprocal(rough * rough), rough * -1);
  return copySign(select(isNaN(step), rough, fma(step, 1.0f / 3, rough)), x);
}

//===----------------------------------------------------------------------===//
// Hyperbolic functions
//===----------------------------------------------------------------------===//

/// Returns (e^|x| + sign * e^-|x|) / 2, also where e^|x| alone overflows.
static F32 averageExponentials(F32 x, float sign) {
  F32 root = kernels::exp(abs(x) * 0.5f);
  return fma(root * 0.5f, root, reciprocal(root * root) * (sign / 2));
}

F32 elementary::cosh(F32 x) { return averageExponentials(x, 1); }

F32 elementary::sinh(F32 x) {
  F32 near = x * evaluate({1.0f / 5040, 1.0f / 120, 1.0f / 6, 1}, x * x);
  return select(abs(x) < 0.625f, near, copySign(averageExponentials(x, -1), x));
}

F32 elementary::tanh(F32 x) {
  F32 near = x * evaluate({-17.0f / 315, 2.0f / 15, -1.0f / 3, 1}, x * x);
  F32 far = fma(reciprocal(exp2(x * (2 * log2ef)) + 1), -2, 1);
  return select(abs(x) < 0.25f, near, far);
}

/// Returns log(1 + excess), where 1 + excess approaches 2x as x grows and so
/// may have overflowed.
static F32 logOfAboutTwice(F32 x, F32 excess) {
  Pred isLarge = 0x1p24f < x;
  return log1p(select(isLarge, x, excess)) + select(isLarge, F32(ln2f), F32(0));
}

F32 elementary::asinh(F32 x) {
  F32 size = abs(x), square = x * x;
  F32 excess = fma(square, reciprocal(sqrt(square + 1) + 1), size);
  return copySign(logOfAboutTwice(size, excess), x);
}

F32 elementary::acosh(F32 x) {
  F32 below = x - 1, root = sqrt(below);
  return logOfAboutTwice(x, fma(root, sqrt(x + 1), below));
}

F32 elementary::atanh(F32 x) {
  F32 size = abs(x);
  return copySign(log1p(divide(size, 1 - size) * 2) * 0.5f, x);
}

//===----------------------------------------------------------------------===//
// Error functions
//===----------------------------------------------------------------------===//

F32 elementary::erf(F32 x) {
  F32 square = x * x, size = max(x, x * -1);
  // Abramowitz and Stegun's 7.1.26, whose error is absolute; so near 0, Taylor.
  F32 t = reciprocal(fma(size, 0.3275911f, 1));
  F32 factor = evaluate(
      {-1.061405429f, 1.453152027f, -1.421413741f, 0.284496736f, -0.254829592f},
      t);
  F32 far = fma(factor * t, roughExp(square * -1), 1);
  F32 near =
      x * evaluate({-0.026866171f, 0.112837917f, -0.376126389f, 1.128379167f},
                   square);
  return select(toBits(size) < llvm::bit_cast<int32_t>(0.25f), near,
                fromBits(toBits(far) | (toBits(x) & INT32_MIN)));
}

F32 elementary::erfc(F32 x) {
  // From 10.1 on, the result is 0.
  F32 size = min(abs(x), 11), square = size * size;
  F32 bell = kernels::exp(square * -1);
  bell = bell * (1 - fma(size, size, square * -1));
  // A least-squares fit of erfc(size) / (bell * t), by relative error.
  F32 t = reciprocal(fma(size, 0.5f, 1));
  F32 factor = evaluate({0.006924161f, -0.09675563f, 0.37272048f, -0.6031055f,
                         0.3721633f, -0.07535337f, 0.21872179f, 0.23988207f,
                         0.28273284f, 0.28206974f},
                        t);
  F32 tail = factor * t * bell;
  return select(x < 0, 2 - tail, tail);
}
