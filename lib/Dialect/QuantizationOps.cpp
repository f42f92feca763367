//===- QuantizationOps.cpp - Ops between floats and codes -----------------===//

#include "OpChecker.h"
#include "QuantizedLayout.h"
#include "moe/Dialect/MoEOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::moe;

using Shape = QuantizedLayout::Shape;

/// Blocks of several rows, and parts, need their number to be static.
static Extent getRows(FormatAttr format) {
  bool isStatic = format.getBlockRows() > 1 || format.getRowParts() > 1;
  return isStatic ? Extent("N") : Extent::rows();
}

/// The shape of the floats that `tensor`, the first operand of `op`, holds or
/// stands for.
template <typename Adaptor>
static Shape getFloatShape(Adaptor op, Value tensor, bool isSwizzled = false) {
  FormatAttr format = op.getFormat();
  if (op.getOffsets())
    return {Extent::rows(), "K"};
  Quantizer given = Quantizer::get(format, op.getParameters());
  auto isPerExpert = [&](Value parameter) {
    int64_t rank = getRankOrZero(parameter);
    return parameter == given.globalScale ? rank > 0 : rank == 1;
  };
  if (getRankOrZero(tensor) == 3 &&
      llvm::any_of(op.getParameters(), isPerExpert))
    return {"E", getRows(format), "K"};
  if (format.isRowWise() && !isSwizzled)
    return {Extent::tokens(), "K"};
  return {Extent::tokens(), getRows(format), "K"};
}

static QuantizedLayout getLayout(FormatAttr format, const Shape &shape,
                                 Value offsets) {
  return {format, shape, offsets || shape.front().isSameSize("E")};
}

static void checkOffsets(OpChecker &check, Value offsets, FormatAttr format) {
  check.integers("offsets", offsets);
  if (offsets)
    check.rowFormat("format", format);
}

//===----------------------------------------------------------------------===//
// QuantizeOp
//===----------------------------------------------------------------------===//

void QuantizeOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  FormatAttr format = op.getFormat();
  Shape shape = getFloatShape(op, op.getInput(), op.getSwizzled());
  signature.addOperand("input", op.getInput(), shape);
  if (std::optional<int64_t> alignment = op.getAlignment()) {
    signature.addAttribute("alignment", *alignment, "A");
    shape.back() = shape.back().roundedUpTo(
        std::clamp<int64_t>(*alignment, 1, ShapeSignature::maxWidth));
  }
  QuantizedLayout layout = getLayout(format, shape, op.getOffsets());
  layout.addParameters(signature, "", op.getParameters());
  signature.addOperand("offsets", op.getOffsets(), Extent("E"));

  signature.addResult("codes", format.getCodeType(), layout.getCodes());
  if (Quantizer::get(format, op.getParameters()).scales)
    return;
  signature.addResult("scales", format.getScaleType(),
                      op.getSwizzled() ? layout.getSwizzledScales()
                                       : layout.getScales());
  if (format.getZeroPoint())
    signature.addResult("zero_points", Float32Type::get(format.getContext()),
                        layout.getScales());
}

Quantized QuantizeOp::getQuantized() {
  SmallVector<Value, 2> parameters(getComputed());
  llvm::append_range(parameters, getParameters());
  return {getCodes(), getFormat(), parameters};
}

LogicalResult QuantizeOp::verify() {
  FormatAttr format = getFormat();
  bool isComputed = !getQuantizer().scales;
  OpChecker check(*this);
  check.floats("input", getInput());                               // C1
  check.quantizer("", format, getParameters());                    // C2
  check.codes("codes", getCodes(), format);                        // C3
  size_t numComputed = isComputed ? 1 + format.getZeroPoint() : 0; // C4
  check.require(getComputed().size() == numComputed,
                llvm::formatv("expected {0} results, but got {1}",
                              1 + numComputed, getNumResults()));
  check.parameterTypes("", getQuantized());
  checkOffsets(check, getOffsets(), format); // C5
  // C6
  check.require(!format.isPacked() || getAlignment().value_or(0) % 2 == 0,
                "expected 'alignment' to be even, since codes are packed in "
                "pairs");
  // C7
  check.require(!getSwizzled() || numComputed == 1,
                "expected 'swizzled' to come with computed scales and no zero "
                "points");
  return check.finish();
}

void QuantizeOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  std::array names = {"codes", "scales", "zero_points"};
  for (auto [result, name] : llvm::zip(getResults(), names))
    setName(result, name);
}

//===----------------------------------------------------------------------===//
// DequantizeOp
//===----------------------------------------------------------------------===//

void DequantizeOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Shape shape = getFloatShape(op, op.getCodes());
  QuantizedLayout layout = getLayout(op.getFormat(), shape, op.getOffsets());
  signature.addOperand("codes", op.getCodes(), layout.getCodes());
  layout.addParameters(signature, "", op.getParameters());
  signature.addOperand("offsets", op.getOffsets(), Extent("E"));
  signature.addResult("result", Float32Type::get(op.getCodes().getContext()),
                      shape);
}

LogicalResult DequantizeOp::verify() {
  OpChecker check(*this);
  check.floats("result", getResult());                // C1
  check.codes("codes", getCodes(), getFormat());      // C2
  check.parameters("", getFormat(), getParameters()); // C2
  checkOffsets(check, getOffsets(), getFormat());     // C3
  return check.finish();
}

//===----------------------------------------------------------------------===//
// SwizzleScalesOp and UnswizzleScalesOp
//===----------------------------------------------------------------------===//

void SwizzleScalesOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Shape shape = {Extent::tokens(), Extent::rows(), "N"};
  signature.addOperand("scales", op.getScales(), shape);
  signature.addResult("result", getElementTypeOrSelf(op.getScales()),
                      QuantizedLayout::swizzle(shape));
}

LogicalResult SwizzleScalesOp::verify() {
  OpChecker check(*this);
  check.expect("scales", getScales(), "f32, bf16, f16, f8E8M0FNU or f8E4M3FN",
               FormatAttr::isScaleType); // C1
  check.setLeader("scales", getScales());
  check.likeLeader("result", getResult()); // C2
  return check.finish();
}

void UnswizzleScalesOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  FormatAttr format = op.getFormat();
  QuantizedLayout layout(format, {Extent::tokens(), getRows(format), "K"},
                         /*hasExperts=*/false);
  signature.addOperand("tiles", op.getTiles(), layout.getSwizzledScales());
  signature.addOperand("codes", op.getCodes(), layout.getCodes());
  layout.addParameters(signature, "", {});
  signature.addResult("result", format.getScaleType(), layout.getScales());
}

LogicalResult UnswizzleScalesOp::verify() {
  OpChecker check(*this);
  check.codes("codes", getCodes(), getFormat());    // C1
  check.scales("result", getResult(), getFormat()); // C1
  check.scales("tiles", getTiles(), getFormat());   // C2
  return check.finish();
}
