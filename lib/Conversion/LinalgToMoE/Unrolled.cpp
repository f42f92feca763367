//===- Unrolled.cpp - One term for the iterations of a loop ---------------===//
//
// Export unrolls a Python loop over experts or slots. Its iterations differ
// only in the slices that they read, and so are one term in a counter.
//
//===----------------------------------------------------------------------===//

#include "Terms.h"

#include <map>

using namespace mlir;
using namespace mlir::moe::raising;
using Kind = Term::Kind;

namespace {
class Roller {
public:
  using Terms = SmallVector<const Term *>;

  Roller(TermGraph &graph, const Index &counter)
      : graph(graph), counter(counter) {}

  const Term *roll(const Terms &terms) {
    if (llvm::all_equal(terms))
      return terms[0];
    auto [entry, isNew] = rolled.try_emplace(terms);
    // An expert is small, and what is not small is no expert.
    if (isNew && rolled.size() < kMaxTerms)
      entry->second = rollAnew(terms);
    return entry->second;
  }

private:
  static constexpr size_t kMaxTerms = 1024;

  const Term *rollAnew(const Terms &terms);
  const Term *rollElements(const Terms &terms);
  const Term *rollOps(Terms terms);
  std::optional<Index> roll(ArrayRef<Index> indices);

  TermGraph &graph;
  Index counter;
  std::map<Terms, const Term *> rolled;
};
} // namespace

std::optional<Index> Roller::roll(ArrayRef<Index> indices) {
  if (std::optional<Size> step = (indices[1] + indices[0] * -1).getConstant()) {
    for (auto [count, index] : llvm::enumerate(indices))
      if (index != indices[0] + Index(*step * count))
        return std::nullopt;
    return indices[0] + counter * *step;
  }

  Terms sources;
  for (const Index &index : indices) {
    const Variable *variable = index.getVariable();
    if (!variable || variable->kind != Variable::Kind::Lookup)
      return std::nullopt;
    sources.push_back(variable->source);
  }
  if (const Term *source = roll(sources))
    return graph.lookUp(source, indices[0].getVariable()->extent);
  return std::nullopt;
}

const Term *Roller::rollElements(const Terms &terms) {
  Value tensor = terms[0]->tensor;
  if (!tensor || llvm::any_of(terms, [&](const Term *term) {
        return term->tensor != tensor;
      }))
    return nullptr;
  Indices indices;
  for (size_t axis : llvm::seq(terms[0]->indices.size())) {
    std::optional<Index> index = roll(llvm::map_to_vector(
        terms, [&](const Term *term) { return term->indices[axis]; }));
    if (!index)
      return nullptr;
    indices.push_back(*index);
  }
  return graph.getElement(tensor, indices);
}

const Term *Roller::rollOps(Terms terms) {
  const Term *first = terms[0];
  for (const Term *term : terms)
    if (term->kind != first->kind || !computeAlike(term->op, first->op) ||
        !llvm::equal(term->variables, first->variables,
                     [](auto *a, auto *b) { return a->extent == b->extent; }))
      return nullptr;

  Terms operands;
  for (size_t position : llvm::seq(first->operands.size())) {
    Terms column;
    for (const Term *term : terms) {
      const Term *&operand = column.emplace_back(term->operands[position]);
      for (auto [own, shared] : llvm::zip(term->variables, first->variables))
        operand = graph.substitute(operand, own, shared);
    }
    if (!operands.emplace_back(roll(column)))
      return nullptr;
  }
  return first->kind == Kind::Apply
             ? graph.getApply(first->op, operands)
             : graph.getReduce(first->op, first->variables, operands[0]);
}

const Term *Roller::rollAnew(const Terms &terms) {
  if (const Term *element = rollElements(terms))
    return element;
  Terms definitions = terms;
  for (const Term *&term : definitions)
    if (const Term *definition = graph.define(term))
      term = definition;
  if (definitions != terms)
    return roll(definitions);
  if (terms[0]->op)
    return rollOps(terms);

  // The counter itself, as in `ids == e`.
  Indices indices;
  for (const Term *term : terms) {
    std::optional<Index> index =
        term->tensor ? std::nullopt : graph.getIndex(term);
    if (!index)
      return nullptr;
    indices.push_back(*index);
  }
  std::optional<Index> index = roll(indices);
  return index ? graph.getPosition(*index) : nullptr;
}

const Term *TermGraph::roll(ArrayRef<const Term *> iterations,
                            const Index &counter) {
  return Roller(*this, counter).roll(Roller::Terms(iterations));
}
