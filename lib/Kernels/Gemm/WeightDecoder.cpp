//===- WeightDecoder.cpp - From codes to wgmma's register operand ---------===//

#include "WeightDecoder.h"

#include "Fragments.h"
#include "moe/Kernels/Formats.h"

#include <cmath>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

/// Put at the bottom of a bf16's exponent, an e2m1 code is its value times
/// 2^-126. Put at the bottom of the mantissa, a byte is its value times 2^-133.
constexpr int kE2M1Exponent = -126, kIntegerExponent = -133;

/// Returns the power of two by which decoding makes up for that. The epilogue
/// does the rest, which leaves room for scales up to 2^41.
static int getGainExponent(const GemmPlan &plan) {
  return plan.variesInDepth(plan.weightFormat) ? 86 : 120;
}

/// Tells whether 16-bit arithmetic, two values at a time, has range and
/// precision enough.
static bool decodesInPairs(const GemmPlan &plan, Type type) {
  FormatAttr format = plan.weightFormat;
  bool holdsScale =
      format.getScaleType() == type || !plan.variesInDepth(format);
  switch (format.getElement()) {
  case Element::E2M1:
    return type.isBF16() && !format.getZeroPoint();
  case Element::Int4:
    return type.isBF16() || holdsScale;
  case Element::Int8:
    return holdsScale && !format.getZeroPoint();
  default:
    return false;
  }
}

WeightDecoder::WeightDecoder(Kernel &k, const GemmPlan &plan, Type type,
                             const StepScales &scales)
    : k(k), plan(plan), format(plan.weightFormat), type(type), scales(scales),
      order(plan) {}

float WeightDecoder::getSumFactor(const GemmPlan &plan, Type type) {
  if (!plan.decodes())
    return 1;
  if (plan.inputFormat)
    return 1.0f / 16;
  if (!type.isBF16() || !decodesInPairs(plan, type))
    return 1;
  int exponent =
      plan.weightFormat.isInteger() ? kIntegerExponent : kE2M1Exponent;
  return std::ldexp(1.0f, -exponent - getGainExponent(plan));
}

I32 WeightDecoder::share(I32 word, int depth) const {
  return scales.share(word, k.lane % 4 * order.getWordCodes() + depth);
}

/// In the high nibble, and with its top bit flipped, a code is 16 times its
/// value.
WeightDecoder::Registers WeightDecoder::widenToBytes(Words words) const {
  Registers result;
  for (auto [word, registers] : llvm::zip_equal(words, result))
    for (I32 nibbles : {word << 4, word})
      registers.push_back((nibbles & 0xF0F0F0F0) ^ 0x80808080);
  return result;
}

/// Returns the four e2m1 codes of each half of `word`, times 2^-126. Signs and
/// magnitudes move by different distances, but two codes can move together.
static SmallVector<FloatPair, 4> spreadE2M1(Kernel &k, Type type, I32 word) {
  constexpr int64_t kSigns = 0x88008800, kCode = 0x81C081C0;
  SmallVector<FloatPair, 4> pairs;
  for (I32 two : {pickBits(k, kSigns, word << 8, word << 2),
                  pickBits(k, kSigns, word, word >> 6)}) {
    pairs.emplace_back(k, type, (two << 4) & kCode);
    pairs.emplace_back(k, type, two & kCode);
  }
  return pairs;
}

FloatPair WeightDecoder::splat(float value) const {
  return {k, type, value, value};
}

FloatPair WeightDecoder::share(FloatPair pair, int depth) const {
  return {k, type, share(pair.getBits(), depth)};
}

FloatPair WeightDecoder::getScales(int block, int depth, float gain) const {
  Scaling upper = scales.getOwn(block, 0, depth);
  Scaling lower = scales.getOwn(block, 1, depth);
  if (!plan.variesInDepth(format) ||
      !isa<Float8E8M0FNUType>(format.getScaleType()))
    return share({k, type, upper.scale * gain, lower.scale * gain}, depth);
  // The bits are a bf16's exponent. Those of NaN make infinity, which times 0
  // is NaN again.
  FloatPair powers(k, type,
                   upper.scaleBits * (1 << 7) + lower.scaleBits * (1 << 23));
  return share(fma(powers, splat(0), powers * splat(gain)), depth);
}

WeightDecoder::Registers WeightDecoder::decodeE2M1(Words words, int block,
                                                   int depth) const {
  FloatPair factors =
      getScales(block, depth, std::ldexp(1.0f, getGainExponent(plan)));
  Registers result;
  for (int half = 0; half < 2; ++half)
    for (FloatPair codes : spreadE2M1(k, type, words[half]))
      result[half].push_back((codes * factors.repeat(half)).getBits());
  return result;
}

namespace {
/// Two unsigned codes, times `place`, in the low bytes of two floats.
struct PlacedCodes {
  FloatPair floats;
  float place;
};
} // namespace

/// `highBytes` has the rest of the floats' bits.
static SmallVector<PlacedCodes, 4> spreadIntegers(Kernel &k, FormatAttr format,
                                                  Type type, I32 word,
                                                  int highBytes) {
  SmallVector<PlacedCodes, 4> pairs;
  auto add = [&](I32 bits, float place) {
    pairs.push_back({FloatPair(k, type, bits), place});
  };
  if (format.isPacked()) {
    for (I32 bytes : {word, word >> 8})
      for (int place : {1, 16})
        add(pickBits(k, 0x000F000F * place, bytes, highBytes), place);
  } else {
    // The even bytes, and then the odd ones. Flipping the signs adds 128.
    for (int selector : {0x5250, 0x5351})
      add(pickBytes(k, word ^ 0x80808080, highBytes, selector), 1);
  }
  return pairs;
}

WeightDecoder::Registers WeightDecoder::decodeIntegers(Words words, int block,
                                                       int depth) const {
  // An f16 lacks the range for a gain, but has room for a byte beside 1024.
  bool isBF16 = type.isBF16();
  int highBytes = isBF16 ? 0 : 0x64006400;
  float base = isBF16 ? 0 : 1024;
  float gain = isBF16 ? std::ldexp(1.0f, getGainExponent(plan)) : 1;
  float unit = 1 / getSumFactor(plan, type);
  float bias = 1 << (format.getBitWidth() - 1);

  FloatPair factors = getScales(block, depth, /*gain=*/1);
  auto getAddend = [&](int half) {
    Scaling own = scales.getOwn(block, half, depth);
    return own.zeroPoint * own.scale * -unit;
  };
  std::optional<FloatPair> addends;
  if (format.getZeroPoint())
    addends = share({k, type, getAddend(0), getAddend(1)}, depth);

  auto decodePair = [&](PlacedCodes codes, int half) {
    // These make the signed codes, times `unit`, with no rounding.
    FloatPair slope = splat(gain / codes.place);
    FloatPair offset = splat(-(base / codes.place + bias) * unit);
    // In bf16 both are powers of two, so scaling them is exact too.
    if (isBF16 && !addends)
      return fma(codes.floats, (slope * factors).repeat(half),
                 (offset * factors).repeat(half));
    FloatPair values = fma(codes.floats, slope, offset);
    return addends ? fma(values, factors.repeat(half), addends->repeat(half))
                   : values * factors.repeat(half);
  };
  Registers result;
  for (int half = 0; half < 2; ++half)
    for (PlacedCodes codes :
         spreadIntegers(k, format, type, words[half], highBytes))
      result[half].push_back(decodePair(codes, half).getBits());
  return result;
}

WeightDecoder::Registers WeightDecoder::decodeSingly(Words words, int block,
                                                     int depth) const {
  Registers result;
  for (int half = 0; half < 2; ++half) {
    Scaling own = scales.getOwn(block, half, depth), scaling;
    if (plan.variesInDepth(format))
      scaling.scale = fromBits(share(toBits(own.scale), depth));
    if (format.getZeroPoint())
      scaling.zeroPoint = fromBits(share(toBits(own.zeroPoint), depth));
    SmallVector<F32> codes =
        decodeCodes(k, format, words[half], order.getWordCodes());
    auto get = [&](int reg, int value) {
      return (codes[order.getDepth(reg, value)] - scaling.zeroPoint) *
             scaling.scale;
    };
    for (int i = 0; i < order.getWordRegisters(); ++i)
      result[half].push_back(
          FloatPair(k, type, get(i, 0), get(i, 1)).getBits());
  }
  return result;
}

WeightDecoder::Registers WeightDecoder::decodeWords(Words words, int block,
                                                    int depth) const {
  if (plan.inputFormat)
    return widenToBytes(words);
  if (!decodesInPairs(plan, type))
    return decodeSingly(words, block, depth);
  return format.isInteger() ? decodeIntegers(words, block, depth)
                            : decodeE2M1(words, block, depth);
}

/// Returns the depth that four lanes' words cover.
static int getVectorDepth(const GemmPlan &plan) {
  return kVectorBytes * 8 / plan.getWeightBits();
}

SmallVector<I32> WeightDecoder::load(Kernel &k, const GemmPlan &plan,
                                     Ptr weights, int block, int length) {
  int rowBytes = plan.getWeightRowBytes();
  I32 row = k.warp % kWarpsPerGroup * kWarpRows + k.lane % kWarpRows;
  SmallVector<I32> words;
  for (int vector = 0; vector * getVectorDepth(plan) < length; vector += 2) {
    I32 column = (k.lane / kWarpRows + vector) * kVectorBytes;
    words.append(loadFragments(k, weights + swizzle(row, column, rowBytes) +
                                      block * kMmaRows * rowBytes));
  }
  return words;
}

SmallVector<MmaOperand> WeightDecoder::decode(ArrayRef<I32> words, int block,
                                              int depth, int length) const {
  SmallVector<MmaOperand> operands;
  for (int at = depth; at < depth + length; at += getVectorDepth(plan)) {
    int first = at / getVectorDepth(plan) * 2;
    auto [upper, lower] =
        decodeWords({words[first], words[first + 1]}, block, at);
    for (size_t i = 0; i < upper.size(); i += 2)
      operands.push_back({k, {upper[i], lower[i], upper[i + 1], lower[i + 1]}});
  }
  return operands;
}
