//===- GemmShape.cpp - What a GEMM's operands allow -----------------------===//

#include "moe/Kernels/GemmShape.h"

#include "moe/Kernels/Emitter/Pointer.h"

#include <numeric>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

WeightStrides GemmShape::getWeightStrides() const {
  int64_t rows = getWeightRowCount();
  int64_t row = transposed ? 1 : toStored(depth);
  bool interleaved = gateLayout == GateLayout::Interleaved;
  return {rows * toStored(depth), interleaved ? row : columns * row,
          interleaved ? 2 * row : row, transposed ? rows : 1};
}

int64_t GemmShape::getScaleAlignment(FormatAttr format) const {
  if (!variesInDepth(format))
    return 0;
  return std::gcd(format.getBlockColumns(), format.getColumnOffset());
}

std::optional<Pairing> GemmShape::getBoxPairing() const {
  auto ifAligned = [&](int64_t rowLength, Pairing pairing) {
    return rowLength * getWeightBits() % (kVectorBytes * 8)
               ? std::nullopt
               : std::optional(pairing);
  };
  // A lane decodes whole words, and its neighbours load their scales.
  if (getScaleAlignment(weightFormat) % 16 != 0)
    return std::nullopt;
  if (arity == 1)
    return ifAligned(transposed ? columns : depth, Pairing::Halves);
  if (transposed)
    return gateLayout == GateLayout::Interleaved
               ? ifAligned(2 * columns, Pairing::Neighbours)
               : ifAligned(columns, Pairing::Blocks);
  if (gateLayout == GateLayout::Separate)
    return ifAligned(depth, Pairing::Blocks);
  return columns % 8 ? std::nullopt : ifAligned(depth, Pairing::Halves);
}

bool GemmShape::canTakeInput(FormatAttr format) const {
  // With shorter blocks, promotion would take longer than 16-bit products.
  constexpr int kLeastBlock = 64;
  if (!format || !weightFormat || !getBoxPairing() ||
      getScaleAlignment(format) % kLeastBlock != 0 ||
      getScaleAlignment(weightFormat) % kLeastBlock != 0)
    return false;
  if (!format.getScaleType().isF32() || format.getZeroPoint() ||
      format.getGlobalScale())
    return false;
  if (format.getElement() == Element::E4M3)
    return weightFormat.getElement() == Element::E4M3 &&
           !weightFormat.getZeroPoint();
  // Zero points are taken off in the epilogue, as multiples of the rows' sums.
  bool hasBlocks = variesInDepth(format) || variesInDepth(weightFormat);
  // An i32 holds this many products of 128 by 128.
  constexpr int64_t kMaxDepth = (1 << 17) - 1;
  return format.getElement() == Element::Int8 && weightFormat.isInteger() &&
         (hasBlocks ? !weightFormat.getZeroPoint() : depth <= kMaxDepth);
}

bool GemmShape::decodes() const {
  return weightFormat && getBoxPairing() &&
         (!inputFormat || weightFormat.isPacked());
}

bool GemmShape::promotes() const {
  return inputFormat &&
         (!inputFormat.isInteger() || variesInDepth(inputFormat) ||
          variesInDepth(weightFormat));
}
