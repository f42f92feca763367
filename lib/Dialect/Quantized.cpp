//===- Quantized.cpp - The values that make a quantized tensor ------------===//

#include "moe/Dialect/Quantized.h"
#include "QuantizedLayout.h"
#include "moe/Dialect/MoEOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

Quantizer Quantizer::get(FormatAttr format, ValueRange parameters) {
  Quantizer quantizer;
  quantizer.format = format;
  if (format && format.getGlobalScale() && !parameters.empty()) {
    quantizer.globalScale = parameters.back();
    parameters = parameters.drop_back();
  }
  if (!parameters.empty())
    quantizer.scales = parameters[0];
  if (parameters.size() > 1)
    quantizer.zeroPoints = parameters[1];
  return quantizer;
}

SmallVector<Value, 2> Quantizer::getParameters() const {
  SmallVector<Value, 2> parameters;
  for (Value parameter : {scales, zeroPoints, globalScale})
    if (parameter)
      parameters.push_back(parameter);
  return parameters;
}

bool moe::holdsCodes(Value tensor) {
  Type type = getElementTypeOrSelf(tensor);
  return type.isSignlessInteger(8) || isa<Float8E4M3FNType>(type);
}

//===----------------------------------------------------------------------===//
// QuantizedLayout
//===----------------------------------------------------------------------===//

using Shape = QuantizedLayout::Shape;

int64_t moe::getRankOrZero(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type ? type.getRank() : 0;
}

std::string moe::getParameterName(StringRef operand, StringRef parameter) {
  return operand.empty() ? parameter.str() : (operand + "." + parameter).str();
}

Shape QuantizedLayout::getCodes() const {
  Shape codes = shape;
  if (format && format.isPacked())
    codes.back() = codes.back().packed();
  return codes;
}

static Extent countBlocks(const Extent &size, int64_t block, int64_t offset,
                          int64_t parts = 1) {
  if (block == FormatAttr::kWhole)
    return Extent::constant(parts);
  if (block == 1)
    return size;
  return size.then({parts * offset, parts * block, parts});
}

Shape QuantizedLayout::getScales() const {
  Shape scales = shape;
  Extent &rows = scales.end()[-2], &columns = scales.back();
  rows = countBlocks(rows, format.getBlockRows(), format.getRowOffset(),
                     format.getRowParts());
  columns =
      countBlocks(columns, format.getBlockColumns(), format.getColumnOffset());
  return scales;
}

Shape QuantizedLayout::swizzle(Shape scales) {
  Extent &rows = scales.end()[-2], &columns = scales.back();
  rows = rows.roundedUpTo(SwizzleScalesOp::kTileRows);
  columns = columns.roundedUpTo(SwizzleScalesOp::kTileColumns);
  return scales;
}

Shape QuantizedLayout::getPerMatrix(int64_t rank) const {
  Extent parts = Extent::constant(format.getRowParts());
  if (rank == 0)
    return {};
  if (!hasExperts)
    return {parts};
  return rank == 1 ? Shape{"E"} : Shape{"E", parts};
}

void QuantizedLayout::addParameters(ShapeSignature &signature, StringRef name,
                                    ValueRange parameters) const {
  if (!format)
    return;
  Quantizer given = Quantizer::get(format, parameters);
  auto addPerBlock = [&](StringRef parameter, Value value) {
    if (!value)
      return;
    int64_t rank = getRankOrZero(value);
    signature.addOperand(getParameterName(name, parameter), value,
                         format.isPerTensor() && rank < 2 ? getPerMatrix(rank)
                                                          : getScales());
  };
  addPerBlock("scales", given.scales);
  addPerBlock("zero_points", given.zeroPoints);
  if (given.globalScale)
    signature.addOperand(getParameterName(name, "global_scale"),
                         given.globalScale,
                         getPerMatrix(getRankOrZero(given.globalScale)));

  if (format.isPacked())
    signature.requireEven(shape.back(), "codes are packed in pairs");
  if (format.getRowParts() == 2)
    signature.requireEven(shape.end()[-2], "the rows are in two parts");
}
