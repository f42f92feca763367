//===- Codes.cpp - Scalars to codes and scales, and back ------------------===//

#include "Codes.h"
#include "Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <limits>

using namespace mlir;
using namespace mlir::moe;
using arith::CmpFPredicate;

// The layout of an f32.
static constexpr int kFractionBits = 23, kBias = 127;
static constexpr int32_t kFractionMask = 0x007FFFFF, kExponentMask = 0x7F800000;
static constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

static constexpr int kInt4Bias = 8;
static constexpr int kE4M3NaN = 0x7F;

static Int toBits(TensorBuilder &b, Value f32) {
  return {b, b.bitcast(f32, b.getI32Type())};
}

static Value isNaN(TensorBuilder &b, Value f32) {
  return arith::CmpFOp::create(b, CmpFPredicate::UNO, f32, f32);
}

static int getFractionBits(const llvm::fltSemantics &semantics) {
  return int(APFloat::semanticsPrecision(semantics)) - 1;
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

static Value encodeFloat(TensorBuilder &b, Value value,
                         const llvm::fltSemantics &semantics) {
  int fractionBits = getFractionBits(semantics);
  int dropped = kFractionBits - fractionBits;
  int32_t leastNormal = (APFloat::semanticsMinExponent(semantics) + kBias)
                        << kFractionBits;
  Value largest = b.f32(APFloat::getLargest(semantics).convertToFloat());
  Value magnitude =
      arith::MinNumFOp::create(b, math::AbsFOp::create(b, value), largest);

  // Next to `anchor`, f32 has the spacing that codes have around `magnitude`,
  // so the addition rounds, and the sum's low bits count those steps.
  Int binade = max(toBits(b, magnitude) & kExponentMask, leastNormal);
  Int anchor = binade + (dropped << kFractionBits);
  Value sum =
      arith::AddFOp::create(b, magnitude, b.bitcast(anchor, b.getF32Type()));
  Int steps = toBits(b, sum) - anchor;
  Int code = steps + ((binade - leastNormal) >> dropped);

  int signBit = int(APFloat::getSizeInBits(semantics)) - 1;
  Int signedCode = code + (toBits(b, value) >> 31) * (1 << signBit);
  Value nan = APFloat::semanticsHasNaN(semantics) ? b.i32(kE4M3NaN) : code;
  return b.convert(b.select(isNaN(b, value), nan, signedCode), b.getI8Type());
}

static Value encodeInteger(TensorBuilder &b, Value value, FormatAttr format) {
  float largest = format.getLargest();
  value = b.select(isNaN(b, value), b.f32(0), value);
  value = arith::MinNumFOp::create(b, value, b.f32(largest));
  value = arith::MaxNumFOp::create(b, value, b.f32(-largest - 1));
  if (format.getRounding() == Rounding::TiesAway)
    value = math::RoundOp::create(b, value);
  else if (format.getRounding() != Rounding::Truncate)
    value = math::RoundEvenOp::create(b, value);
  Int code(b, arith::FPToSIOp::create(b, b.getI32Type(), value));
  return b.convert(code + (format.isPacked() ? kInt4Bias : 0), b.getI8Type());
}

Value moe::encodeElement(TensorBuilder &b, Value value, FormatAttr format) {
  return format.isInteger() ? encodeInteger(b, value, format)
                            : encodeFloat(b, value, format.getFloatSemantics());
}

static float getFloatValue(const llvm::fltSemantics &semantics, unsigned bits) {
  APInt code = APInt(8, bits).trunc(APFloat::getSizeInBits(semantics));
  // The NaN of f8E8M0FNU has no fraction, and would convert to infinity.
  APFloat value(semantics, code);
  return value.isNaN() ? kNaN : value.convertToFloat();
}

/// Returns `getValue(byte, lane)`, from a table.
static Value lookUp(TensorBuilder &b, Value byte, Int lane, int64_t numLanes,
                    function_ref<float(unsigned, unsigned)> getValue) {
  constexpr int64_t numBytes = 256;
  SmallVector<float, 0> values;
  for (unsigned bits : llvm::seq<unsigned>(numBytes))
    for (unsigned position : llvm::seq<unsigned>(numLanes))
      values.push_back(getValue(bits, position));
  auto type = RankedTensorType::get({numBytes, numLanes}, b.getF32Type());
  Value table = arith::ConstantOp::create(
      b, DenseElementsAttr::get(type, ArrayRef(values)));
  Value row = arith::IndexCastUIOp::create(b, b.getIndexType(),
                                           b.bitcast(byte, b.getI8Type()));
  return b.extract(table, {row, lane % numLanes});
}

Value moe::decodeElement(TensorBuilder &b, Value byte, Value column,
                         FormatAttr format) {
  if (format.getElement() == Element::Int8)
    return b.toF32(byte);
  auto getValue = [&](unsigned bits, unsigned lane) {
    if (format.isPacked()) {
      bool isHigh = (lane == 0) == (format.getPacking() == Packing::HighFirst);
      bits = isHigh ? bits >> 4 : bits & 0xF;
    }
    return format.isInteger() ? float(int(bits) - kInt4Bias)
                              : getFloatValue(format.getFloatSemantics(), bits);
  };
  return lookUp(b, byte, {b, column}, 8 / format.getBitWidth(), getValue);
}

//===----------------------------------------------------------------------===//
// Scales
//===----------------------------------------------------------------------===//

Value moe::clampExtent(TensorBuilder &b, Value extent) {
  return arith::MaximumFOp::create(b, extent, b.f32(1e-10F));
}

/// Returns the bits of the power of two below `value`, once `carry` has been
/// added to its fraction.
static Int getBinade(TensorBuilder &b, Value value, int32_t carry) {
  return (toBits(b, value) + carry) & kExponentMask;
}

static Value applyMXRule(TensorBuilder &b, Value extent, FormatAttr format) {
  auto largest = llvm::bit_cast<int32_t>(format.getLargest());
  int32_t carry = 0;
  if (format.getScaleRule() == ScaleRule::MXEven)
    carry =
        1 << (kFractionBits - 1 - getFractionBits(format.getFloatSemantics()));
  else if (format.getScaleRule() == ScaleRule::MXCeil)
    carry = kFractionMask - (largest & kFractionMask);
  int32_t exponent = std::ilogb(format.getLargest()) << kFractionBits;
  auto least = llvm::bit_cast<int32_t>(0x1p-127F);
  return b.bitcast(max(getBinade(b, extent, carry) - exponent, least),
                   b.getF32Type());
}

static Value applyRule(TensorBuilder &b, const BlockSummary &block,
                       FormatAttr format) {
  float largest = format.getLargest();
  auto divide = [&](Value extent, float divisor) -> Value {
    return arith::DivFOp::create(b, extent, b.f32(divisor));
  };
  auto orOne = [&](Value scale) {
    return b.select(b.isZero(scale), b.f32(1), scale);
  };
  switch (format.getScaleRule()) {
  case ScaleRule::Max:
    return divide(block.extent, largest);
  case ScaleRule::MaxOrOne:
    return orOne(divide(block.extent, largest));
  case ScaleRule::MaxInInputType:
    return b.toF32(b.convert(clampExtent(b, divide(block.extent, largest)),
                             block.inputType));
  case ScaleRule::ClampedScale: {
    Value least = b.f32(1 / (512 * largest));
    return arith::MaximumFOp::create(b, divide(block.extent, largest), least);
  }
  case ScaleRule::ClampedMax:
    return divide(clampExtent(b, block.extent), largest);
  case ScaleRule::PowerOfTwo: {
    Value scale = clampExtent(b, divide(block.extent, largest));
    return b.bitcast(getBinade(b, scale, kFractionMask), b.getF32Type());
  }
  case ScaleRule::MXFloor:
  case ScaleRule::MXEven:
  case ScaleRule::MXCeil:
    return applyMXRule(b, block.extent, format);
  case ScaleRule::TwoLevel: {
    Value local = arith::MulFOp::create(b, block.extent, b.f32(1 / largest));
    Value scale = arith::MulFOp::create(b, block.globalScale, local);
    return arith::MinimumFOp::create(b, scale, b.f32(448));
  }
  case ScaleRule::Asymmetric:
    return orOne(divide(block.extent, 2 * largest + 1));
  }
  llvm_unreachable("unknown scale rule");
}

Value moe::computeScale(TensorBuilder &b, const BlockSummary &block,
                        FormatAttr format) {
  auto type = cast<FloatType>(format.getScaleType());
  Value scale = applyRule(b, block, format);
  if (type.getWidth() == 16)
    scale = b.toF32(b.convert(scale, type));
  Value nan = b.f32(kNaN);
  scale = b.select(b.isInfinite(scale), nan, scale);
  scale = b.select(b.isInfinite(block.extent), nan, scale);
  scale = b.select(isNaN(b, block.extent), nan, scale);

  if (isa<Float8E4M3FNType>(type))
    return b.bitcast(encodeFloat(b, scale, type.getFloatSemantics()), type);
  if (isa<Float8E8M0FNUType>(type))
    return b.bitcast(
        b.convert(toBits(b, scale) >> kFractionBits, b.getI8Type()), type);
  return b.convert(scale, type);
}

Value moe::decodeScale(TensorBuilder &b, Value scale) {
  auto type = cast<FloatType>(scale.getType());
  if (type.getWidth() > 8)
    return b.toF32(scale);
  return lookUp(b, scale, {b, b.index(0)}, 1, [&](unsigned bits, unsigned) {
    return getFloatValue(type.getFloatSemantics(), bits);
  });
}
