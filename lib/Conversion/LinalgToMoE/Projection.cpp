//===- Projection.cpp - A matrix times a vector, plus a bias --------------===//

#include "Raising.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;

std::optional<Projection>
Projection::match(Algebra &algebra, const Term *term, const Variable *row,
                  ArrayRef<const Variable *> routing) {
  const Term *sum = algebra.simplify(term), *bias = nullptr;
  for (auto [first, second] : algebra.getAddends(term)) {
    if (algebra.simplify(second)->tensor && algebra.dependsOn(second, row)) {
      sum = algebra.simplify(first);
      bias = second;
    }
  }
  if (!sum->isSum() || sum->variables.size() != 1)
    return std::nullopt;

  const Variable *depth = sum->variables[0];
  const Term *summand = sum->operands[0];
  auto opens = [&](const Term *factor, const Product &) {
    const Term *simple = algebra.simplify(factor);
    if (simple->isSum())
      return false;
    return factor == summand ||
           (simple->mentions(depth) && !simple->mentions(row) &&
            simple->mentions([&](const Variable *variable) {
              return llvm::is_contained(routing, variable);
            }));
  };
  Product weight = algebra.factorize({1, {summand}}, opens);

  auto take = [&](const Variable *variable) -> const Term * {
    auto *found = llvm::find_if(weight.factors, [&](const Term *factor) {
      return algebra.dependsOn(factor, variable);
    });
    if (found == weight.factors.end())
      return nullptr;
    const Term *factor = *found;
    weight.factors.erase(found);
    return factor;
  };
  const Term *matrix = take(row);
  const Term *input = take(depth);
  if (!matrix || !input ||
      llvm::any_of(weight.getTerms(), [&](const Term *factor) {
        return algebra.dependsOn(factor, row) ||
               algebra.dependsOn(factor, depth);
      }))
    return std::nullopt;
  return Projection{sum, matrix, input, bias, depth, weight};
}

GroupedGemmOp raising::buildGemm(ImplicitLocOpBuilder &b, SizeAnalysis &sizes,
                                 Value input, const Stored &matrices,
                                 const std::optional<Stored> &bias,
                                 Value offsets, Type elementType) {
  bool transposed = matrices.isTransposed();
  Value weight =
      transposed ? matrices.buildView(b, sizes) : matrices.build(b, sizes);
  Value biases = bias ? bias->build(b, sizes) : nullptr;
  if (biases && bias->getElementType() != getElementTypeOrSelf(input))
    biases = convert(b, biases, b.getF32Type());

  int64_t width =
      cast<ShapedType>(weight.getType()).getShape().end()[transposed ? -1 : -2];
  auto type = RankedTensorType::get(
      {cast<ShapedType>(input.getType()).getDimSize(0), width}, elementType);
  return GroupedGemmOp::create(b, type, input, weight, offsets, biases,
                               transposed);
}
