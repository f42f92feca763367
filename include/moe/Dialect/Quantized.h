//===- Quantized.h - The values that make a quantized tensor ----*- C++ -*-===//

#ifndef MOE_DIALECT_QUANTIZED_H
#define MOE_DIALECT_QUANTIZED_H

#include "moe/Dialect/MoEAttributes.h"

#include "mlir/IR/ValueRange.h"

namespace mlir::moe {

/// How to quantize floats, or with a null format, not to. `scales` and
/// `zeroPoints` are null if they are to be computed.
struct Quantizer {
  /// Sorts an op's list of parameters, which need not be valid.
  static Quantizer get(FormatAttr format, ValueRange parameters);
  /// The values that are not null, as an op lists them.
  SmallVector<Value, 2> getParameters() const;

  FormatAttr format;
  Value scales, zeroPoints, globalScale;
};

/// A quantized tensor or, with a null format, the floats in `codes`.
struct Quantized : Quantizer {
  Quantized(Value codes = {}, Quantizer quantizer = {})
      : Quantizer(quantizer), codes(codes) {}
  Quantized(Value codes, FormatAttr format, ValueRange parameters)
      : Quantized(codes, Quantizer::get(format, parameters)) {}

  Value codes;
};

/// Whether the elements of `tensor` have one of the types of codes.
bool holdsCodes(Value tensor);

} // namespace mlir::moe

#endif // MOE_DIALECT_QUANTIZED_H
