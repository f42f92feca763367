//===- Index.h - Symbolic sizes and positions in tensors --------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOMOE_INDEX_H
#define MOE_LIB_CONVERSION_LINALGTOMOE_INDEX_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace mlir::moe::raising {

struct Term;

/// An integer times dynamic sizes, which a SizeAnalysis numbers.
struct Size {
  Size(int64_t factor = 1) : factor(factor) {}

  bool isStatic() const { return symbols.empty(); }
  bool operator==(const Size &other) const {
    return factor == other.factor && symbols == other.symbols;
  }
  bool operator!=(const Size &other) const { return !(*this == other); }
  Size operator*(const Size &other) const;

  /// These fail where the result is no Size.
  std::optional<Size> plus(const Size &other) const;
  std::optional<Size> over(const Size &divisor) const;

  int64_t factor;
  /// Sorted.
  SmallVector<unsigned, 2> symbols;
};

using Shape = SmallVector<Size, 4>;

Size getVolume(ArrayRef<Size> shape);

/// An integer in [0, extent).
struct Variable {
  enum class Kind {
    /// Runs over an axis.
    Loop,
    /// Has the value of `source`.
    Lookup,
    /// Any expert that the token of `source`, an id, did not choose.
    OtherExpert,
    /// Any slot of that token but the one of `source`.
    OtherSlot,
  };

  Kind kind;
  Size extent;
  const Term *source;
};

/// A sum of multiples of variables' digits. Unlike affine expressions, these
/// stay in one normal form under reshapes by dynamic sizes, so that `==` tells
/// whether two chains of views lead to the same element.
class Index {
public:
  /// `weight * (variable / stride % extent)`, or `weight` without a variable.
  struct Digit {
    bool operator==(const Digit &other) const;

    Size weight;
    const Variable *variable = nullptr;
    Size stride = 1;
    Size extent = 1;
  };

  Index() = default;
  Index(const Digit &digit) { add(digit); }
  explicit Index(const Size &constant) { add({constant}); }
  Index(const Variable *variable) { add({1, variable, 1, variable->extent}); }

  ArrayRef<Digit> getDigits() const { return digits; }
  std::optional<Size> getConstant() const;
  /// The variable that is all of this index, or null.
  const Variable *getVariable() const;
  /// Whether the index is provably in [0, limit).
  bool isBelow(const Size &limit) const;

  bool operator==(const Index &other) const;
  bool operator!=(const Index &other) const { return !(*this == other); }
  Index operator+(const Index &other) const;
  Index operator*(const Size &factor) const;

  /// Returns the quotient and the remainder, if digits can express them.
  std::optional<std::pair<Index, Index>> divide(const Size &divisor) const;

private:
  void add(Digit digit);

  SmallVector<Digit, 1> digits;
};

using Indices = SmallVector<Index, 3>;

/// Convert between an element's indices and its place in row-major order.
Index linearize(ArrayRef<Index> indices, ArrayRef<Size> shape);
std::optional<Indices> delinearize(Index place, ArrayRef<Size> shape);

} // namespace mlir::moe::raising

#endif // MOE_LIB_CONVERSION_LINALGTOMOE_INDEX_H
