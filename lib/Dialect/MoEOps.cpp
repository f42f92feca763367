//===- MoEOps.cpp - What the moe ops share --------------------------------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

/// Parses an enumeration as a bare keyword. Left to itself, an `oilist` would
/// want the attribute's full form.
template <typename AttrTy>
static ParseResult parseEnum(OpAsmParser &parser, AttrTy &attribute) {
  return parser.parseCustomAttributeWithFallback(attribute);
}

template <typename AttrTy>
static void printEnum(OpAsmPrinter &printer, Operation *, AttrTy attribute) {
  printer << stringifyEnum(attribute.getValue());
}

static ParseResult parseFormat(OpAsmParser &parser, FormatAttr &format) {
  format = FormatAttr::parseBody(parser, nullptr);
  return success(format != nullptr);
}

/// Parses a format and its parameters, as in `nvfp4, %scales, %global`.
static ParseResult
parseFormat(OpAsmParser &parser, FormatAttr &format,
            SmallVectorImpl<OpAsmParser::UnresolvedOperand> &parameters) {
  format = FormatAttr::parseBody(parser, [&] {
    OpAsmParser::UnresolvedOperand parameter;
    OptionalParseResult result = parser.parseOptionalOperand(parameter);
    if (result.has_value())
      parameters.push_back(parameter);
    return result;
  });
  return success(format != nullptr);
}

static void printFormat(OpAsmPrinter &printer, Operation *, FormatAttr format,
                        ValueRange parameters = {}) {
  format.printBody(printer);
  for (Value parameter : parameters)
    printer << ", " << parameter;
}

#include "moe/Dialect/MoEInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "moe/Dialect/MoEOps.cpp.inc"

static LogicalResult verifyStaticSizesOf(Operation *op) {
  for (const Axis &axis : ShapeSignature(op).getAxes()) {
    auto type = cast<RankedTensorType>(axis.tensor.getType());
    if (type.getEncoding())
      return op->emitOpError("cannot be lowered: expected '")
             << axis.tensorName << "' to have no encoding, but got " << type;
    if (!axis.extent.variesWithTokens() && type.isDynamicDim(axis.index))
      return op->emitOpError("cannot be lowered: expected ")
             << axis.str() << " (" << axis.extent.str()
             << ") to be static, but got " << type
             << "; only token and row counts may be dynamic";
  }
  return success();
}

LogicalResult moe::verifyStaticSizes(Operation *root) {
  bool isValid = true;
  root->walk([&](ShapeSignatureOpInterface op) {
    isValid &= succeeded(verifyStaticSizesOf(op));
  });
  return success(isValid);
}
