//===- Scores.h - The scores of one token, in one warp ----------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_ROUTING_SCORES_H
#define MOE_LIB_KERNELS_ROUTING_SCORES_H

#include "Ranking.h"

namespace mlir::moe::kernels {

/// The candidates for a token's best experts.
struct Shortlist {
  Candidates candidates;
  /// False if scores tie or are NaN where the list was cut.
  Pred isComplete;
};

class Scores {
public:
  Scores(const ExpertLayout &layout, const Gating &gating, Ptr logits,
         Ptr bias);

  /// These two take any expert, whichever lane holds it. A key does not tell
  /// whether the expert's group has lost.
  F32 getScore(I32 expert) const;
  I32 getKey(I32 expert, F32 score) const;

  /// Returns the keys of the experts that this lane holds.
  SmallVector<I32> getKeys() const {
    return keys.empty() ? computeKeys() : keys;
  }

  /// Lists the `count` best experts and, as a rule, only a few others: those
  /// that are as good as the best of `count` different lanes.
  Shortlist getShortlist(int count) const;

private:
  F32 toScore(F32 logit) const;
  SmallVector<I32> computeKeys() const;
  Shortlist getShortlistByLogits(int count) const;

  const ExpertLayout &layout;
  const Gating &gating;
  Kernel &k;
  Ptr logits, bias;
  SmallVector<F32> ownLogits;
  /// Empty if the logits will do for a shortlist.
  SmallVector<I32> keys;
  /// For softmax: the key of the lane's largest logit, the token's largest
  /// logit, and the inverse of the denominator.
  I32 bestOwnLogit = 0;
  F32 largest = 0, normalizer = 0;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_ROUTING_SCORES_H
