//===- TopK.cpp - Gating of one token by one warp -------------------------===//

#include "TopK.h"

#include "moe/Kernels/Emitter/Math.h"
#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

// Scores are ranked by their bits, as none is negative. Below them all come
// NaN, whose key is also a NaN, and then experts that cannot be chosen.
constexpr int kNaNKey = -1;
constexpr int kTakenKey = -2;

namespace {
/// The keys of a lane's experts, and the choice that the lane will write.
struct Selection {
  SmallVector<Value> getValues() const {
    auto values =
        llvm::map_to_vector(keys, [&](I32 key) { return key.materialize(*k); });
    values.append({key.materialize(*k), id.materialize(*k)});
    return values;
  }
  Selection withValues(ValueRange values) const {
    auto all = llvm::map_to_vector(values, [&](Value v) { return I32(*k, v); });
    I32 newId = all.pop_back_val();
    I32 newKey = all.pop_back_val();
    return {k, all, newKey, newId};
  }

  Kernel *k;
  SmallVector<I32> keys;
  I32 key = 0, id = 0;
};
} // namespace

/// Reduces as a tree, whose chain of dependent instructions is short.
template <typename T, typename Combine>
static T reduceTree(ArrayRef<T> values, Combine combine) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  T left = reduceTree(values.take_front(half), combine);
  return combine(left, reduceTree(values.drop_front(half), combine));
}

TopK::TopK(Kernel &k, const Gating &gating)
    : k(k), logits(k.capture(gating.logits)),
      weights(k.capture(gating.weights)), ids(k.capture(gating.ids)),
      expertCount(getRowLength(gating.logits)),
      choiceCount(getRowLength(gating.ids)), renormalize(gating.renormalize) {}

int TopK::getMaxThreads(const Gating &gating) {
  return getRowLength(gating.logits) <= 32 * kWarpSize ? 512 : 256;
}

Pred TopK::isExpert(int index) const {
  return (index + 1) * kWarpSize <= expertCount
             ? true
             : getExpert(index) < expertCount;
}

SmallVector<F32> TopK::computeSoftmax(I32 token) {
  Ptr row = logits + widen(token) * expertCount;
  SmallVector<F32> scores;
  for (int i = 0; i * kWarpSize < expertCount; ++i) {
    F32 logit = (row + select(isExpert(i), getExpert(i), 0)).loadFloat();
    scores.push_back(select(isExpert(i), logit, -INFINITY));
  }
  F32 largest = reduceWarp(
      k, Reduction::Max,
      reduceTree<F32>(scores, [](F32 a, F32 b) { return max(a, b); }));
  for (F32 &score : scores)
    score = exp(score - largest);
  F32 scale =
      1 / reduceWarp(k, Reduction::Sum, reduceTree<F32>(scores, std::plus()));
  for (F32 &score : scores)
    score = score * scale;
  return scores;
}

void TopK::run(I32 token, function_ref<void(I32)> chose) {
  Selection selection{&k};
  for (auto [i, score] : llvm::enumerate(computeSoftmax(token)))
    selection.keys.push_back(select(
        isExpert(i), select(isNaN(score), kNaNKey, toBits(score)), kTakenKey));

  auto chooseNext = [&](I32 writer, Selection state) {
    I32 best = reduceWarp(
        k, Reduction::Max,
        reduceTree<I32>(state.keys, [](I32 a, I32 b) { return max(a, b); }));
    // Ties go to the lower expert.
    I32 first = kMaxGatedExperts;
    for (int i = state.keys.size() - 1; i >= 0; --i)
      first = select(state.keys[i] == best, i * kWarpSize, first);
    I32 winner = reduceWarp(k, Reduction::Min, first + k.lane);
    I32 taken = winner - k.lane;
    for (auto [i, key] : llvm::enumerate(state.keys))
      key = select(taken == i * kWarpSize, kTakenKey, key);
    state.key = select(k.lane == writer, best, state.key);
    state.id = select(k.lane == writer, winner, state.id);
    return state;
  };

  // Lane l keeps the choices l, l + 32, and so on.
  SmallVector<F32> scores;
  SmallVector<I32> experts;
  for (int64_t done = 0; done < choiceCount; done += kWarpSize) {
    selection.key = 0;
    selection = k.loop(std::min<int64_t>(choiceCount - done, kWarpSize),
                       selection, chooseNext);
    scores.push_back(fromBits(selection.key));
    experts.push_back(selection.id);
  }
  if (renormalize) {
    F32 sum =
        reduceWarp(k, Reduction::Sum, reduceTree<F32>(scores, std::plus()));
    for (F32 &score : scores)
      score = score / (sum + 1e-20f);
  }

  for (size_t i = 0; i < scores.size(); ++i) {
    I32 choice = k.lane + i * kWarpSize;
    k.when(choice < choiceCount, [&] {
      I32 slot = token * choiceCount + choice;
      (weights + slot).storeFloat(scores[i]);
      (ids + slot).storeInt(experts[i]);
      if (chose)
        chose(experts[i]);
    });
  }
}

void kernels::launchGating(Host &host, const Gating &gating) {
  constexpr int kWarps = 4;
  I64 tokenCount = host.getRowCount(gating.logits);
  Kernel k(host, "moe_gate", kWarps * kWarpSize);
  TopK topK(k, gating);
  k.releaseNextKernel();
  k.waitForPreviousKernel();
  I32 token = k.block * kWarps + k.warp;
  k.when(token < k.captureCount(tokenCount), [&] { topK.run(token); });
  k.launch(ceilDiv(tokenCount, kWarps));
}
