//===- Experts.cpp - Matches routed experts -------------------------------===//
//
// Matching goes from the result back to the tokens. By the time that a sum is
// looked at, Algebra has turned the dense form into the gathered one.
//
//===----------------------------------------------------------------------===//

#include "Raising.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;

LogicalResult Experts::miss(const Twine &reason, const Term *culprit) {
  if (looksLikeLayer)
    nearMiss = {reason,
                culprit ? algebra.skipViews(culprit)->getLoc(result.getLoc())
                        : result.getLoc()};
  return failure();
}

//===----------------------------------------------------------------------===//
// The weighted sum and the down projection
//===----------------------------------------------------------------------===//

/// Returns the id by which `term` is read from a tensor, or null.
const Variable *Experts::findExpert(const Term *term) {
  for (; term; term = algebra.step(term))
    for (const Index &index : term->indices)
      for (const Index::Digit &digit : index.getDigits())
        if (digit.variable && digit.variable->kind == Variable::Kind::Lookup)
          return digit.variable;
  return nullptr;
}

/// Opens all that varies with the column, down to the experts' matrices.
Product Experts::openSums(const Term *term) {
  return algebra.factorize(
      {1, {term}}, [&](const Term *factor, const Product &product) {
        if (!algebra.dependsOn(factor, column))
          return false;
        const Variable *id = findExpert(factor);
        return !id || llvm::none_of(product.sums, [&](const Variable *depth) {
          return Stored::find(algebra, factor, {id, column, depth});
        });
      });
}

/// Takes out the one factor that varies with the column, or returns null.
const Term *Experts::takeColumnFactor(Product &product) {
  auto varies = [&](const Term *term) {
    return algebra.dependsOn(term, column);
  };
  auto *found = llvm::find_if(product.factors, varies);
  if (found == product.factors.end() ||
      llvm::count_if(product.getTerms(), varies) != 1)
    return nullptr;
  const Term *factor = *found;
  product.factors.erase(found);
  return factor;
}

std::optional<Experts::Linear> Experts::findLinear(const Term *matrix,
                                                   const Term *bias,
                                                   const Axis &row,
                                                   const Variable *depth) {
  auto matrices = Stored::find(algebra, matrix, {expert, row, depth});
  auto biases =
      bias ? Stored::find(algebra, bias, {expert, row}) : std::nullopt;
  if (!matrices || (bias && !biases))
    return std::nullopt;
  return Linear{*matrices, biases};
}

LogicalResult Experts::matchSum() {
  const Term *element =
      algebra.getElementAt(result, Index(token) * column->extent + column);
  if (const Term *sum = algebra.rollSum(element))
    return matchDown(sum);

  // The biases may have a weighted sum of their own.
  for (auto [first, second] : algebra.getAddends(element)) {
    Product sum = openSums(second);
    const Term *bias = takeColumnFactor(sum);
    const Variable *id = bias ? findExpert(bias) : nullptr;
    if (id && sum.sums.size() == 1 && Stored::find(algebra, bias, {id, column}))
      return success(succeeded(matchDown(first)) &&
                     succeeded(matchSummedBias(sum, bias)));
  }
  return matchDown(element);
}

LogicalResult Experts::matchSummedBias(Product sum, const Term *bias) {
  const Variable *own = sum.sums.pop_back_val();
  if (down->bias || own->extent != slot->extent)
    return failure();
  for (const Term *&term :
       llvm::concat<const Term *>(sum.factors, sum.divisors))
    term = algebra.substitute(term, own, slot);
  Product ofBias = algebra.factorize(sum), ofMatrix = algebra.factorize(weight);
  down->bias = Stored::find(algebra, algebra.substitute(bias, own, slot),
                            {expert, column});
  return success(down->bias && ofBias.scale == ofMatrix.scale &&
                 algebra.areProportional(ofBias, ofMatrix));
}

LogicalResult Experts::matchDown(const Term *element) {
  Product outer = openSums(element);
  for (const Variable *variable : outer.sums) {
    for (const Term *factor : outer.getTerms()) {
      auto selector = algebra.findSelector(factor, variable);
      if (selector && selector->kind == Algebra::Selector::Kind::Expert &&
          algebra.dependsOn(element, column) &&
          !algebra.dependsOn(factor, column)) {
        looksLikeLayer = true;
        return miss("an expert that is not chosen may have a weight other than "
                    "zero",
                    factor);
      }
    }
  }

  // Without a bias, the sums over slots and along `hidden` are one product.
  const Term *matrix = takeColumnFactor(outer), *bias = nullptr;
  if (!matrix)
    return failure();
  for (auto [first, second] : algebra.getAddends(matrix)) {
    if (!algebra.simplify(second)->tensor || !findExpert(second))
      continue;
    hidden = openSums(first);
    matrix = takeColumnFactor(hidden);
    bias = second;
    break;
  }
  expert = findExpert(bias ? bias : matrix);
  if (!expert) {
    // Something other than a matrix, but perhaps still summed over slots.
    auto isSummedOver = [&](const Variable *v) {
      return v->source && !v->source->mentions(column) &&
             llvm::any_of(outer.sums, [&](const Variable *sum) {
               return v->source->mentions(sum);
             });
    };
    looksLikeLayer =
        llvm::any_of(algebra.simplify(matrix)->mentioned, isSummedOver);
    return miss("an expert does not end in a matmul and a bias", matrix);
  }
  if (expert->source->mentions(column))
    return failure();

  SmallVector<const Variable *> depths(hidden.sums), slots;
  for (const Variable *variable : outer.sums)
    (expert->source->mentions(variable) ? slots : depths).push_back(variable);
  slot = slots.empty() ? algebra.createVariable(1) : slots[0];
  std::optional<Choice> choice = algebra.getChoice(expert->source);
  if (choice && slots.empty() && choice->gating.getK() != 1)
    return failure();
  looksLikeLayer = !depths.empty() && (choice || !slots.empty());
  if (!matrix || slots.size() > 1 || depths.size() != 1 ||
      (bias && hidden.sums.empty()))
    return miss("an expert does not end in a matmul and a bias", matrix);
  inner = depths[0];
  down = findLinear(matrix, bias, column, inner);
  if (!down)
    return miss("the down projection does not read one whole matrix for each "
                "expert",
                matrix);

  // A slot's weight may have been applied before the matmul.
  auto varies = [&](const Term *term) {
    return algebra.dependsOn(term, inner);
  };
  auto opensAll = [&](const Term *term, const Product &) {
    return varies(term) && !algebra.simplify(term)->isSum();
  };
  Product rest =
      algebra.factorize(outer, [&](const Term *term, const Product &product) {
        return opensAll(term, product) &&
               !llvm::all_of(
                   algebra.factorize({1, {term}}, opensAll).getTerms(), varies);
      });
  weight.scale = rest.scale;
  for (const Term *term : rest.factors)
    (varies(term) ? hidden : weight).factors.push_back(term);
  for (const Term *term : rest.divisors)
    (varies(term) ? hidden : weight).divisors.push_back(term);
  return success();
}

//===----------------------------------------------------------------------===//
// The activation and the projections before it
//===----------------------------------------------------------------------===//

LogicalResult Experts::matchActivation() {
  activation.emplace(algebra, hidden, [&](const Term *term) {
    auto found = Projection::match(algebra, term, inner, {slot, expert});
    if (!found)
      return false;
    auto *known = llvm::find_if(projections, [&](const Projection &other) {
      return other.sum == found->sum && other.bias == found->bias;
    });
    projectionOfInput.push_back(known - projections.begin());
    if (known == projections.end())
      projections.push_back(*found);
    return true;
  });
  if (const Term *obstacle = activation->getObstacle())
    return miss("the activation reads something other than constants and the "
                "projections of its token",
                obstacle);
  if (projections.empty() || projections.size() > 2)
    return miss("the activation reads " + Twine(projections.size()) +
                    " projections, not one or two",
                nullptr);
  return success();
}

LogicalResult Experts::matchGateAndUp() {
  auto find = [&](const Projection &projection, const Axis &row) {
    return findLinear(projection.matrix, projection.bias, row,
                      projection.depth);
  };
  auto getBias = [](const Linear &linear) {
    return linear.bias ? linear.bias->tensor : Value();
  };

  // Two halves of one matrix, or its even and odd rows, in either order.
  Size width = inner->extent;
  for (bool interleaved : {false, true}) {
    Index first = Index(inner) * (interleaved ? 2 : 1);
    Index second = first + Index(interleaved ? Size(1) : width);
    for (unsigned gate : {0, 1}) {
      if (projections.size() != 2)
        break;
      auto lhs = find(projections[gate], {first, width * 2});
      auto rhs = find(projections[1 - gate], {second, width * 2});
      if (!lhs || !rhs || lhs->matrices.tensor != rhs->matrices.tensor ||
          lhs->matrices.order != rhs->matrices.order ||
          getBias(*lhs) != getBias(*rhs) ||
          (lhs->bias && lhs->bias->order != rhs->bias->order))
        continue;
      for (unsigned &position : projectionOfInput)
        position ^= gate;
      gateAndUp = {*lhs};
      isInterleaved = interleaved;
      return success();
    }
  }

  for (const Projection &projection : projections) {
    std::optional<Linear> linear = find(projection, inner);
    if (!linear)
      return miss("a first projection does not read one whole matrix by the "
                  "ids of the down projection",
                  projection.matrix);
    gateAndUp.push_back(*linear);
  }
  return success();
}

LogicalResult Experts::matchInput() {
  for (const Projection &projection : projections) {
    auto stored =
        Stored::find(algebra, projection.input, {token, projection.depth});
    if (!stored)
      return miss("an expert's input is not the token that it is summed into",
                  projection.input);
    const Product &first = projections[0].weight;
    if ((input &&
         (input->tensor != stored->tensor || input->order != stored->order)) ||
        projection.weight.scale != first.scale ||
        !algebra.areProportional(projection.weight, first))
      return miss("gate and up have different inputs", projection.input);
    input = stored;
  }

  Type type = down->matrices.getElementType();
  if (!isSupportedFloat(type) || llvm::any_of(gateAndUp, [&](Linear &linear) {
        return linear.matrices.getElementType() != type;
      }))
    return miss("the matrices are not all of bf16, all of f16 or all of f32",
                nullptr);

  // The sparse ops round to the matrices' type, as the program must have done.
  bool rounds = type.isF32() || getElementTypeOrSelf(result) == type;
  for (const Term *term : hidden.getTerms())
    for (; term; term = algebra.step(term))
      rounds |= term->tensor && getElementTypeOrSelf(term->tensor) == type;
  Type inputType = input->getElementType();
  if (!rounds || !isSupportedFloat(getElementTypeOrSelf(result)) ||
      (inputType != type && !(type.isF32() && isSupportedFloat(inputType))))
    return miss("the experts compute in a wider type than their matrices have",
                nullptr);
  return success();
}

//===----------------------------------------------------------------------===//
// Ids and weights
//===----------------------------------------------------------------------===//

LogicalResult Experts::matchRouting() {
  SmallVector<Axis, 2> axes = {token, slot};
  ids.emplace(algebra, Product{1, {expert->source}}, axes);
  if (const Term *obstacle = ids->getObstacle())
    return miss("the ids are not one row for each token", obstacle);

  const Product &onInput = projections[0].weight;
  bool isOnInput = !onInput.isConstant() || onInput.scale != 1;
  if (isOnInput) {
    inputWeights.emplace(algebra, onInput, axes);
    if (const Term *obstacle = inputWeights->getObstacle())
      return miss("the weights are not one row for each token", obstacle);
  }
  if (weight.isConstant() && weight.scale == 1 && isOnInput)
    return success();

  std::optional<Choice> choice = algebra.getChoice(expert->source);
  if (choice && choice->token == token && choice->slot == slot)
    if ((gating = Gating::match(algebra, weight, *choice, slot)))
      return success();

  // A factor of the whole token, such as a norm's, belongs to what follows the
  // layer. Taking it in would compute the layer twice.
  if (llvm::range_size(weight.getTerms()) > 1 &&
      !llvm::all_of(weight.getTerms(), [&](const Term *term) {
        return algebra.dependsOn(term, slot) || algebra.dependsOn(term, expert);
      }))
    return miss("the weights are not one row for each token", nullptr);
  weights.emplace(algebra, weight, axes);
  if (const Term *obstacle = weights->getObstacle())
    return miss("the weights are not one row for each token", obstacle);
  return success();
}

LogicalResult Experts::match() {
  Shape shape = algebra.sizes.getShape(result);
  while (!shape.empty() && shape.back() == 1)
    shape.pop_back();
  if (shape.empty() || !shape.back().isStatic() || getVolume(shape).factor < 1)
    return failure();
  column = algebra.createVariable(shape.pop_back_val());
  token = algebra.createVariable(getVolume(shape));

  if (failed(matchSum()) || failed(matchActivation()) ||
      failed(matchGateAndUp()) || failed(matchInput()))
    return failure();
  if (!(expert->extent * slot->extent * inner->extent).isStatic())
    return miss("a size other than the number of tokens is dynamic", nullptr);
  return matchRouting();
}
