//===- Operands.h - From terms back to tensors and regions ------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOMOE_OPERANDS_H
#define MOE_LIB_CONVERSION_LINALGTOMOE_OPERANDS_H

#include "Algebra.h"

namespace mlir::moe::raising {

/// An axis of a tensor that is looked for, and where a term lies on it.
struct Axis {
  Axis(const Variable *variable) : index(variable), extent(variable->extent) {}
  Axis(Index index, Size extent)
      : index(std::move(index)), extent(std::move(extent)) {}

  Index index;
  Size extent;
};

/// A tensor of the program that holds a term for all positions on some axes.
struct Stored {
  /// Returns the earliest tensor that holds `term` with the same rounding. So
  /// it is a weight itself, say, and not the transposed copy of it.
  static std::optional<Stored> find(Algebra &algebra, const Term *term,
                                    ArrayRef<Axis> axes);

  Type getElementType() const;
  bool isInOrder() const { return llvm::is_sorted(order); }
  /// Whether only the last two axes have changed places.
  bool isTransposed() const;

  /// Returns a view with the axes as they lie.
  Value buildView(ImplicitLocOpBuilder &b, SizeAnalysis &sizes) const;
  /// Returns a tensor with the axes in order, which may take a copy.
  Value build(ImplicitLocOpBuilder &b, SizeAnalysis &sizes) const;

  Value tensor;
  /// The axes from the outermost in memory to the innermost, and their sizes.
  SmallVector<int64_t, 3> order;
  Shape shape;
};

/// A product as `arith` and `math` ops on some inputs, with all floats in f32.
class Formula {
public:
  /// Follows `product` down to constants and to terms that `isInput` accepts.
  Formula(Algebra &algebra, Product product,
          function_ref<bool(const Term *)> isInput);

  /// A term that stands in the way, or null.
  const Term *getObstacle() const { return obstacle; }
  ArrayRef<const Term *> getInputs() const { return inputs; }
  Value build(ImplicitLocOpBuilder &b, ValueRange arguments) const;

private:
  Algebra &algebra;
  Product product;
  const Term *obstacle = nullptr;
  SmallVector<const Term *> inputs;
  /// The terms to compute, each after its operands.
  SmallVector<const Term *> steps;
};

/// A tensor that is stored, or is an elementwise function of stored ones.
class Computed {
public:
  Computed(Algebra &algebra, const Product &product, ArrayRef<Axis> axes);

  const Term *getObstacle() const { return formula.getObstacle(); }
  /// Gives `elementType`, unless a stored tensor has one that moe ops take.
  Value build(ImplicitLocOpBuilder &b, SizeAnalysis &sizes,
              Type elementType) const;

private:
  bool addInput(Algebra &algebra, const Term *term, ArrayRef<Axis> axes);

  Shape shape;
  /// Each input, and the axes that it has.
  SmallVector<std::pair<Stored, SmallVector<unsigned>>, 1> inputs;
  bool isStored = false;
  Formula formula;
};

/// Whether the moe ops take floats of this type.
bool isSupportedFloat(Type type);

/// Casts a float or an integer, or a tensor of them, to `elementType`.
Value convert(ImplicitLocOpBuilder &b, Value value, Type elementType);

/// Replaces `tensor` by `value`, which has its elements in the same order.
void replaceTensor(ImplicitLocOpBuilder &b, SizeAnalysis &sizes, Value tensor,
                   Value value, ArrayRef<Size> valueShape);

} // namespace mlir::moe::raising

#endif // MOE_LIB_CONVERSION_LINALGTOMOE_OPERANDS_H
