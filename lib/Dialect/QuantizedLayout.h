//===- QuantizedLayout.h - Shapes of codes and parameters -------*- C++ -*-===//

#ifndef MOE_LIB_DIALECT_QUANTIZEDLAYOUT_H
#define MOE_LIB_DIALECT_QUANTIZEDLAYOUT_H

#include "moe/Dialect/MoEAttributes.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/ValueRange.h"

namespace mlir::moe {

/// The shapes of the tensors that stand for one tensor of floats.
class QuantizedLayout {
public:
  using Shape = SmallVector<Extent, 3>;

  /// `shape` is that of the floats, which a null `format` leaves as they are.
  /// `hasExperts` says whether parameters may have the axis "E".
  QuantizedLayout(FormatAttr format, ArrayRef<Extent> shape, bool hasExperts)
      : format(format), shape(shape), hasExperts(hasExperts) {}

  Shape getCodes() const;
  Shape getScales() const;
  Shape getSwizzledScales() const { return swizzle(getScales()); }
  static Shape swizzle(Shape scales);

  /// Adds the `parameters` of the operand `name` to `signature`, and what the
  /// format demands of the shape.
  void addParameters(ShapeSignature &signature, StringRef name,
                     ValueRange parameters) const;

private:
  Shape getPerMatrix(int64_t rank) const;

  FormatAttr format;
  Shape shape;
  bool hasExperts;
};

/// The rank of `tensor`, or 0 if it has none: operands may not be verified yet.
int64_t getRankOrZero(Value tensor);

/// The name of a parameter in messages, such as "w_down.scales".
std::string getParameterName(StringRef operand, StringRef parameter);

} // namespace mlir::moe

#endif // MOE_LIB_DIALECT_QUANTIZEDLAYOUT_H
