//===- Scores.cpp - The scores of one token, in one warp ------------------===//

#include "Scores.h"

#include "moe/Kernels/Emitter/Math.h"
#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

static bool dropsGroups(const Gating &gating) {
  return gating.groups.kept < gating.groups.count;
}

Scores::Scores(const ExpertLayout &layout, const Gating &gating, Ptr logits,
               Ptr bias)
    : layout(layout), gating(gating), k(layout.k), logits(logits), bias(bias),
      ownLogits(layout.load(logits)) {
  bool isSoftmax = gating.scoring == Scoring::Softmax;
  if (isSoftmax) {
    bestOwnLogit = toKey(reduceThread<F32>(Reduction::Max, ownLogits));
    largest = fromKey(reduceWarp(k, Reduction::Max, bestOwnLogit));
    // The terms for which roughExp is rough are too small to matter.
    SmallVector<F32> terms = llvm::map_to_vector(
        ownLogits, [&](F32 logit) { return roughExp(logit - largest); });
    F32 sum =
        reduceWarp(k, Reduction::Sum, reduceThread<F32>(Reduction::Sum, terms));
    normalizer = divideByModerate(1, sum);
  }
  if (!gating.givenIds && (!isSoftmax || bias || dropsGroups(gating)))
    keys = computeKeys();
}

F32 Scores::toScore(F32 logit) const {
  switch (gating.scoring) {
  case Scoring::Softmax:
    return exp(logit - largest) * normalizer;
  case Scoring::Sigmoid:
    return sigmoid(logit);
  case Scoring::SqrtSoftplus:
    return sqrtSoftplus(logit);
  case Scoring::SoftmaxAfterTopK:
  case Scoring::None:
    return logit;
  }
  llvm_unreachable("unknown scoring");
}

F32 Scores::getScore(I32 expert) const {
  return toScore((logits + expert).loadFloat());
}

I32 Scores::getKey(I32 expert, F32 score) const {
  return toKey(bias ? score + (bias + expert).loadFloat() : score);
}

SmallVector<I32> Scores::computeKeys() const {
  SmallVector<F32> biases = bias ? layout.load(bias) : SmallVector<F32>();
  SmallVector<I32> result;
  for (auto [i, logit] : llvm::enumerate(ownLogits)) {
    F32 score = toScore(logit);
    I32 key = toKey(bias ? score + biases[i] : score);
    result.push_back(select(layout.holds(i), key, kAbsentKey));
  }
  if (dropsGroups(gating))
    dropLosingGroups(layout, gating.groups, result);
  return result;
}

Shortlist Scores::getShortlist(int count) const {
  if (keys.empty())
    return getShortlistByLogits(count);
  I32 threshold =
      findThreshold(k, reduceThread<I32>(Reduction::Max, keys), count);
  return {Candidates(layout, [&](int i) { return keys[i] >= threshold; }),
          threshold > kNaNKey};
}

/// Softmax keeps the order of the logits, so only candidates need exact scores.
/// It may round different logits to one score, but not those that differ by
/// kMargin, unless the score is near underflow.
Shortlist Scores::getShortlistByLogits(int count) const {
  constexpr float kMargin = 1e-4f;
  constexpr float kMaxDistance = 70;
  F32 threshold = fromKey(findThreshold(k, bestOwnLogit, count));
  F32 lowest = threshold - kMargin;
  return {Candidates(layout, [&](int i) { return !(ownLogits[i] < lowest); }),
          (largest - threshold < kMaxDistance) & !isNaN(normalizer)};
}
