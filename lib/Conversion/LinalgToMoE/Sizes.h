//===- Sizes.h - Dynamic sizes as products of symbols -----------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOMOE_SIZES_H
#define MOE_LIB_CONVERSION_LINALGTOMOE_SIZES_H

#include "Index.h"

#include "mlir/IR/Builders.h"

namespace mlir::moe::raising {

/// Sees through the arithmetic with which exporters compute and check shapes.
/// Whatever size it cannot derive becomes a symbol.
class SizeAnalysis {
public:
  /// Takes as given what the ops of `block` assert or require of their sizes.
  void assumeValid(Block &block);
  void assumeShape(Value tensor, ArrayRef<Size> shape) {
    shapes[tensor].assign(shape);
  }

  Shape getShape(Value tensor);
  /// The value of an integer or a condition, if it is known.
  std::optional<Size> getSize(Value scalar);

  Value build(ImplicitLocOpBuilder &b, const Size &size);
  /// Returns a view of `tensor` with `shape`, which has the same volume.
  Value reshape(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Size> shape);

private:
  struct Symbol {
    Value tensor;
    int64_t axis;
    /// Its value in older symbols, which therefore dominate it.
    std::optional<Size> equal;
  };

  std::optional<Size> deriveAxis(OpResult tensor, int64_t axis);
  std::optional<Size> deriveScalar(Operation *op);
  std::optional<Size> getSize(OpFoldResult size);
  Size normalize(const Size &size);
  void assumeEqual(const Size &lhs, const Size &rhs);

  bool hasAssumptions = false;
  SmallVector<Symbol, 0> symbols;
  DenseMap<Value, Shape> shapes;
  DenseMap<Value, std::optional<Size>> scalars;
};

RankedTensorType getTensorType(ArrayRef<Size> shape, Type elementType);

/// Computes the sizes in `block` from the earliest tensors that have them, and
/// drops the assertions that always hold. Then no tensor stays alive only for
/// the sake of its shape.
void simplifySizes(Block &block);

} // namespace mlir::moe::raising

#endif // MOE_LIB_CONVERSION_LINALGTOMOE_SIZES_H
