//===- Scores.cpp - Scores and routing weights ----------------------------===//

#include "Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <limits>

using namespace mlir;
using namespace mlir::moe;

static constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Below this, log(1 + exp(x)) and exp(x) agree to the precision of f32.
static constexpr float kSoftplusIsExpBelow = -17;

/// Keeps a token whose weights are all zero from dividing by zero.
static constexpr float kRenormalizeEpsilon = 1e-20F;

/// Folds the last axis of `input` with `CombineOp`, in the type of `identity`.
template <typename CombineOp>
static Value reduceLastAxis(TensorBuilder &b, Value input, Value identity) {
  Sizes sizes = b.leadingSizes(input);
  Value init = b.filled(sizes, identity);
  return b.reduce(input, init, sizes.size(), [&](ValueRange x) -> Value {
    return CombineOp::create(b, x[1], b.convert(x[0], identity.getType()));
  });
}

static Value softmax(TensorBuilder &b, Value logits) {
  Sizes sizes = b.sizes(logits);
  Type f32 = b.getF32Type();
  Value max = reduceLastAxis<arith::MaximumFOp>(b, logits, b.f32(-kInfinity));
  Value exp = b.generate(sizes, f32, {logits, max}, [&](ValueRange x) -> Value {
    Value shifted = arith::SubFOp::create(b, b.toF32(x[0]), x[1]);
    return math::ExpOp::create(b, shifted);
  });
  // In f32, a running sum of thousands of like terms drifts by 100 ulp.
  Value zero = b.convert(b.f32(0), b.getF64Type());
  Value sum = reduceLastAxis<arith::AddFOp>(b, exp, zero);
  return b.generate(sizes, f32, {exp, sum}, [&](ValueRange x) -> Value {
    return arith::DivFOp::create(b, x[0], b.toF32(x[1]));
  });
}

//===----------------------------------------------------------------------===//
// Scores
//===----------------------------------------------------------------------===//

/// Returns exp(-|x|), which cannot overflow.
static Value decay(TensorBuilder &b, Value x) {
  return math::ExpOp::create(
      b, arith::NegFOp::create(b, math::AbsFOp::create(b, x)));
}

static Value sigmoid(TensorBuilder &b, Value x) {
  Value small = decay(b, x);
  Value one = b.f32(1);
  Value isNegative =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, x, b.f32(0));
  Value numerator = arith::SelectOp::create(b, isNegative, small, one);
  return arith::DivFOp::create(b, numerator,
                               arith::AddFOp::create(b, one, small));
}

static Value sqrtSoftplus(TensorBuilder &b, Value x) {
  Value ramp = arith::MaximumFOp::create(b, x, b.f32(0));
  Value softplus =
      arith::AddFOp::create(b, ramp, math::Log1pOp::create(b, decay(b, x)));
  // exp(x) underflows long before its root does.
  Value isTiny = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, x,
                                       b.f32(kSoftplusIsExpBelow));
  auto rootOfExp = [&]() -> Value {
    return math::ExpOp::create(b, arith::MulFOp::create(b, x, b.f32(0.5F)));
  };
  return b.computeIf(isTiny, rootOfExp, math::SqrtOp::create(b, softplus));
}

Value moe::score(TensorBuilder &b, Value logits, Scoring scoring) {
  auto apply = [&](Value (*function)(TensorBuilder &, Value)) {
    return b.generate(b.sizes(logits), b.getF32Type(), logits,
                      [&](ValueRange x) { return function(b, b.toF32(x[0])); });
  };
  switch (scoring) {
  case Scoring::Softmax:
    return softmax(b, logits);
  case Scoring::Sigmoid:
    return apply(sigmoid);
  case Scoring::SqrtSoftplus:
    return apply(sqrtSoftplus);
  case Scoring::SoftmaxAfterTopK:
  case Scoring::None:
    return b.convertElements(logits, b.getF32Type());
  }
  llvm_unreachable("unknown scoring");
}

//===----------------------------------------------------------------------===//
// Routing weights
//===----------------------------------------------------------------------===//

/// Returns the `scores` [..., E] of `ids` [..., k], or `fallback` for an id out
/// of range.
static Value gatherScores(TensorBuilder &b, Value scores, Value ids,
                          float fallback) {
  Sizes sizes = b.sizes(ids);
  Value numExperts = b.index(b.sizes(scores).back());
  return b.generate(sizes, b.getF32Type(), ids, [&](ValueRange id) {
    SmallVector<Value> indices = b.loopIndices(sizes.size() - 1);
    indices.push_back(b.toIndex(id[0]));
    auto read = [&] { return b.extract(scores, indices); };
    return b.computeIf(b.isInRange(id[0], numExperts), read, b.f32(fallback));
  });
}

static Value divideBySum(TensorBuilder &b, Value weights) {
  Value sum = reduceLastAxis<arith::AddFOp>(b, weights, b.f32(0));
  auto divide = [&](ValueRange x) -> Value {
    Value divisor = arith::AddFOp::create(b, x[1], b.f32(kRenormalizeEpsilon));
    return arith::DivFOp::create(b, x[0], divisor);
  };
  return b.generate(b.sizes(weights), b.getF32Type(), {weights, sum}, divide);
}

Value moe::weigh(TensorBuilder &b, Value scores, Value ids, Scoring scoring,
                 bool renormalize, float scale) {
  Value weights = scoring == Scoring::SoftmaxAfterTopK
                      ? softmax(b, gatherScores(b, scores, ids, -kInfinity))
                      : gatherScores(b, scores, ids, 0);
  if (renormalize)
    weights = divideBySum(b, weights);

  // An id out of range gets 0 even if the steps above divided by NaN.
  Value numExperts = b.index(b.sizes(scores).back());
  auto finish = [&](ValueRange x) -> Value {
    Value isExpert = b.isInRange(x[1], numExperts);
    Value scaled = arith::MulFOp::create(b, x[0], b.f32(scale));
    return arith::SelectOp::create(b, isExpert, scaled, b.f32(0));
  };
  return b.generate(b.sizes(ids), b.getF32Type(), {weights, ids}, finish);
}
