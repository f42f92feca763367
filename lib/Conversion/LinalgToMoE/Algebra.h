//===- Algebra.h - Simplification of terms ----------------------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOMOE_ALGEBRA_H
#define MOE_LIB_CONVERSION_LINALGTOMOE_ALGEBRA_H

#include "Terms.h"

namespace mlir::moe::raising {

/// `scale * factors / divisors`, summed over all values of `sums`.
struct Product {
  bool isConstant() const { return factors.empty() && divisors.empty(); }
  auto getTerms() const {
    return llvm::concat<const Term *const>(factors, divisors);
  }

  double scale = 1;
  SmallVector<const Term *> factors = {}, divisors = {};
  SmallVector<const Variable *> sums = {};
};

/// Rewrites terms as if floats were real numbers: casts between them do
/// nothing, and zero times anything is zero.
///
/// A sum over all experts, whose summand is zero for each expert that the token
/// did not choose, becomes a sum over the token's slots. That one rule turns
/// the dense form of a layer into the gathered form, whether its mask comes
/// from a scatter, from one-hot vectors or from a softmax over -inf.
class Algebra : public TermGraph {
public:
  using TermGraph::TermGraph;

  /// Returns a simpler term of the same value, or null.
  const Term *step(const Term *term);
  /// Takes all steps. Terms that this makes one object are equal.
  const Term *simplify(const Term *term);
  bool dependsOn(const Term *term, const Variable *variable) {
    return simplify(term)->mentions(variable);
  }

  /// Takes products, quotients and sums apart for as long as `opens` agrees.
  using Predicate = function_ref<bool(const Term *, const Product &)>;
  Product factorize(const Product &product, Predicate opens);
  /// Takes all products and quotients apart, but no sum.
  Product factorize(const Product &product);
  /// Whether the two differ in nothing but their scale.
  bool areProportional(const Product &lhs, const Product &rhs);

  /// If `term` is `x + y`, returns both orders of the two.
  SmallVector<std::pair<const Term *, const Term *>, 2>
  getAddends(const Term *term);

  /// Returns a chain of additions as one sum, if it is an unrolled loop.
  const Term *rollSum(const Term *term);

  /// Where a summand tests or reads a token's choices by a sum's variable.
  struct Selector {
    enum class Kind {
      /// It tests whether `digit` is one of the token's experts.
      Expert,
      /// It tests whether `digit` is the slot of `choice`.
      Slot,
      /// It reads the id in the slot `digit`.
      Id,
    };

    Kind kind;
    Index::Digit digit;
    Choice choice;
  };
  std::optional<Selector> findSelector(const Term *summand,
                                       const Variable *variable);

private:
  TypedAttr evaluate(const Term *term);
  TypedAttr evaluateApply(const Term *term);
  std::optional<bool> areSameExpert(const Term *lhs, const Term *rhs);

  SmallVector<Selector, 1> getSelectors(const Term *term);
  const Term *narrow(const Term *reduce);
  const Term *narrow(const Term *reduce, const Selector &selector);

  void multiply(Product &product, const Term *term, bool divides,
                Predicate opens, unsigned depth);

  DenseMap<const Term *, TypedAttr> values;
  DenseMap<const Term *, const Term *> narrowed;
};

} // namespace mlir::moe::raising

#endif // MOE_LIB_CONVERSION_LINALGTOMOE_ALGEBRA_H
