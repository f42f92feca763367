//===- Values.h - Scalars of generated code ---------------------*- C++ -*-===//
//
// Wrappers that let a generator write `row * 8 + lane` and get `arith` ops.
// Each holds an SSA value and the builder that its operators emit with, or a
// literal. Literals fold while generating, so static shapes cost nothing.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_EMITTER_VALUES_H
#define MOE_KERNELS_EMITTER_VALUES_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::moe::kernels {

/// The part that all scalars share: an SSA value or a literal.
template <typename Literal>
class Scalar {
public:
  Scalar(Literal literal) : literal(literal) {}
  Scalar(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  /// Returns the scalar's value if it is known while generating.
  std::optional<Literal> getLiteral() const {
    return value ? std::nullopt : std::optional(literal);
  }
  /// Returns null for a literal.
  ImplicitLocOpBuilder *getBuilder() const { return builder; }

protected:
  ImplicitLocOpBuilder *builder = nullptr;
  Value value;
  Literal literal{};
};

/// A truth value. It does not convert to `bool`: branch with Emitter::when.
class Pred : public Scalar<bool> {
public:
  using Scalar::Scalar;
  Value materialize(ImplicitLocOpBuilder &b) const;
};

Pred operator&(Pred lhs, Pred rhs);
Pred operator|(Pred lhs, Pred rhs);
Pred operator!(Pred operand);

/// An integer. Comparisons, `min` and `max` are signed. `/`, `%` and `>>` are
/// unsigned, since they only meet sizes and indices.
template <unsigned Bits>
class Int : public Scalar<int64_t> {
public:
  using Scalar::Scalar;
  Value materialize(ImplicitLocOpBuilder &b) const;

  friend Int operator+(Int a, Int b) { return apply(Op::Add, a, b); }
  friend Int operator-(Int a, Int b) { return apply(Op::Sub, a, b); }
  friend Int operator*(Int a, Int b) { return apply(Op::Mul, a, b); }
  friend Int operator/(Int a, Int b) { return apply(Op::Div, a, b); }
  friend Int operator%(Int a, Int b) { return apply(Op::Rem, a, b); }
  friend Int operator&(Int a, Int b) { return apply(Op::And, a, b); }
  friend Int operator|(Int a, Int b) { return apply(Op::Or, a, b); }
  friend Int operator^(Int a, Int b) { return apply(Op::Xor, a, b); }
  friend Int operator<<(Int a, Int b) { return apply(Op::Shl, a, b); }
  friend Int operator>>(Int a, Int b) { return apply(Op::Shr, a, b); }
  friend Int min(Int a, Int b) { return apply(Op::Min, a, b); }
  friend Int max(Int a, Int b) { return apply(Op::Max, a, b); }
  friend Int ceilDiv(Int a, Int b) { return (a + (b - 1)) / b; }

  friend Pred operator==(Int a, Int b) { return compare(Order::Equal, a, b); }
  friend Pred operator!=(Int a, Int b) { return !(a == b); }
  friend Pred operator<(Int a, Int b) { return compare(Order::Less, a, b); }
  friend Pred operator>(Int a, Int b) { return b < a; }
  friend Pred operator<=(Int a, Int b) { return !(b < a); }
  friend Pred operator>=(Int a, Int b) { return !(a < b); }
  /// Tells whether `0 <= a < end`, for an `end` that is not negative.
  friend Pred inRange(Int a, Int end) { return compare(Order::Below, a, end); }

private:
  enum class Op { Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max };
  enum class Order { Equal, Less, Below };
  static Int apply(Op op, Int lhs, Int rhs);
  static Pred compare(Order order, Int lhs, Int rhs);
};

using I32 = Int<32>;
using I64 = Int<64>;
extern template class Int<32>;
extern template class Int<64>;

/// Extends with zeros.
I64 widen(I32 operand);
/// Keeps the low bits.
I32 narrow(I64 operand);

/// A float. Its operators round as IEEE 754 says and are never contracted.
class F32 : public Scalar<float> {
public:
  using Scalar::Scalar;
  Value materialize(ImplicitLocOpBuilder &b) const;
};

F32 operator+(F32 lhs, F32 rhs);
F32 operator-(F32 lhs, F32 rhs);
F32 operator*(F32 lhs, F32 rhs);
F32 operator/(F32 lhs, F32 rhs);
F32 fma(F32 a, F32 b, F32 addend);
/// `min` and `max` give NaN if either operand is NaN.
F32 min(F32 lhs, F32 rhs);
F32 max(F32 lhs, F32 rhs);
F32 abs(F32 operand);
/// False if either operand is NaN.
Pred operator<(F32 lhs, F32 rhs);
Pred isNaN(F32 operand);
I32 toBits(F32 operand);
F32 fromBits(I32 bits);
/// Rounds a signed integer of any width.
F32 convertToFloat(ImplicitLocOpBuilder &b, Value integer);

I32 select(Pred condition, I32 ifTrue, I32 ifFalse);
I64 select(Pred condition, I64 ifTrue, I64 ifFalse);
F32 select(Pred condition, F32 ifTrue, F32 ifFalse);

/// Rounds two floats to the 16-bit `type` and packs them, `low` first.
I32 packPair(Type type, F32 low, F32 high);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_VALUES_H
