//===- Periodic.cpp - Trigonometric functions and remainders --------------===//

#include "Elementary.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <cmath>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;
using namespace mlir::moe::kernels::elementary;

constexpr float kPi = llvm::numbers::pif;

/// Returns bits `first` to `first` + 95 of 2/pi in three words, highest first.
/// Bit 32 is the first after the point.
static SmallVector<I64, 3> getBitsOfTwoOverPi(I32 first) {
  constexpr uint32_t kWords[] = {0,          0xA2F9836E, 0x4E441529,
                                 0xFC2757D1, 0xF534DDC0, 0xDB629599,
                                 0x3C439041, 0xFE5163AB};
  // A table in memory would need a global; a chain of selects needs nothing.
  auto getWord = [&](int offset) {
    I32 word = kWords[offset];
    for (int64_t i = 1; i <= 4; ++i)
      word = select(first < 32 * i, word, I32(kWords[offset + i]));
    return widen(word);
  };
  SmallVector<I64, 3> words;
  I64 shift = widen(first & 31), high = getWord(0);
  for (int offset = 1; offset <= 3; ++offset) {
    I64 low = getWord(offset);
    words.push_back(((high << 32) | low) << shift >> 32);
    high = low;
  }
  return words;
}

/// Writes |x| as quadrant * pi/2 + angle, modulo 2 pi and with |angle| <= pi/4.
/// This is Payne and Hanek's method, which holds for arguments of any size.
static std::pair<I32, F32> reduceAngle(F32 x) {
  ImplicitLocOpBuilder &b = *x.getBuilder();
  F32 size = abs(x);
  I32 bits = toBits(size);
  I64 significand = widen((bits & 0x7FFFFF) | 0x800000);
  // Earlier bits of 2/pi would only add whole turns.
  SmallVector<I64, 3> words = getBitsOfTwoOverPi((bits >> 23) - 120);
  // The fraction of a turn, in units of 2^-64.
  I64 turn = (significand * words[2]) >> 32;
  turn = turn + significand * words[1];
  turn = turn + ((significand * words[0]) << 32);

  I32 quadrant = narrow((turn + (int64_t(1) << 61)) >> 62);
  F32 angle = convertToFloat(b, (turn << 2).materialize(b)) * (kPi * 0x1p-65f);
  Pred isSmall = size < kPi / 4;
  // The product is NaN unless x is finite.
  return {select(isSmall, I32(0), quadrant),
          select(isSmall, size, fma(size, 0, angle))};
}

/// Returns sin(|x| + quarterTurns * pi/2).
static F32 shiftedSine(F32 x, int quarterTurns) {
  auto [quadrant, angle] = reduceAngle(x);
  quadrant = quadrant + quarterTurns;
  F32 square = angle * angle;
  F32 sine =
      angle *
      evaluate({1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6, 1}, square);
  F32 cosine =
      evaluate({1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f, 1}, square);
  F32 value = select((quadrant & 1) == 0, sine, cosine);
  return select((quadrant & 2) == 0, value, value * -1);
}

F32 elementary::sin(F32 x) {
  F32 value = shiftedSine(x, 0);
  return value * copySign(1, x);
}

F32 elementary::cos(F32 x) { return shiftedSine(x, 1); }

F32 elementary::tan(F32 x) {
  F32 sine = sin(x);
  return sine * reciprocal(cos(x));
}

F32 elementary::atan2(F32 y, F32 x) {
  F32 height = abs(y), width = abs(x);
  F32 least = min(height, width), most = max(height, width);
  // Two zeros have the slope 0, and two infinities the slope 1.
  F32 tie = select(0 < most, 1, most);
  F32 slope = select(least < most, divide(least, most), tie);

  // Turning back by pi/4 keeps the series short.
  Pred isSteep = llvm::numbers::sqrt2f - 1 < slope;
  F32 inverse = reciprocal(slope + 1);
  slope = select(isSteep, (slope - 1) * inverse, slope);
  F32 series = evaluate({-1.0f / 15, 1.0f / 13, -1.0f / 11, 1.0f / 9, -1.0f / 7,
                         1.0f / 5, -1.0f / 3, 1},
                        slope * slope);
  F32 angle = fma(slope, series, select(isSteep, F32(kPi / 4), F32(0)));

  angle = select(width < height, kPi / 2 - angle, angle);
  Pred isLeft = toBits(x) < 0;
  return copySign(select(isLeft, kPi - angle, angle), y);
}

F32 elementary::atan(F32 x) {
  ImplicitLocOpBuilder &b = *x.getBuilder();
  return atan2(x, F32(b, F32(1).materialize(b)));
}

/// Returns sqrt(1 - x^2).
static F32 getOtherLeg(F32 x) { return sqrt(fma(x * -1, x, 1)); }

F32 elementary::asin(F32 x) { return atan2(x, getOtherLeg(x)); }
F32 elementary::acos(F32 x) { return atan2(getOtherLeg(x), x); }

F32 elementary::fmod(F32 x, F32 y) {
  // Long division in f64, where each step is exact. The quotient of two floats
  // has at most 277 bits.
  constexpr int kDigitBits = 48, kDigits = 6;
  ImplicitLocOpBuilder &b = *x.getBuilder();
  auto scale = [&](Value value, double factor) -> Value {
    return arith::MulFOp::create(
        b, value, arith::ConstantOp::create(b, b.getF64FloatAttr(factor)));
  };
  F32 size = abs(x), period = abs(y);
  Value rest = arith::ExtFOp::create(b, b.getF64Type(), size.materialize(b));
  Value divisor =
      arith::ExtFOp::create(b, b.getF64Type(), period.materialize(b));
  Value inverse = arith::DivFOp::create(
      b, arith::ConstantOp::create(b, b.getF64FloatAttr(1)), divisor);
  for (int place = kDigits - 1; place >= 0; --place) {
    double unit = std::ldexp(1.0, place * kDigitBits);
    Value quotient = arith::MulFOp::create(b, rest, scale(inverse, 1 / unit));
    Value digit = LLVM::RoundEvenOp::create(b, quotient);
    rest = LLVM::FMAOp::create(b, digit, scale(divisor, -unit), rest);
  }
  F32 nearest(b, arith::TruncFOp::create(b, b.getF32Type(), rest));
  Pred overshot = nearest < 0;
  F32 remainder = copySign(select(overshot, nearest + period, nearest), x);
  return select(size < period, x, remainder);
}
