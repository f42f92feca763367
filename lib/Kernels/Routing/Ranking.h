//===- Ranking.h - Finding a token's best experts in a warp -----*- C++ -*-===//
//
// Experts rank by an integer key, and among equal keys the lower one is better.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_KERNELS_ROUTING_RANKING_H
#define MOE_LIB_KERNELS_ROUTING_RANKING_H

#include "moe/Kernels/Routing.h"

namespace mlir::moe::kernels {

// The keys below that of every number. As floats, they all read NaN.
constexpr int kNaNKey = INT32_MIN + 2;
/// An expert of a losing group.
constexpr int kLoserKey = INT32_MIN + 1;
/// No expert, or one that has been chosen.
constexpr int kAbsentKey = INT32_MIN;

/// Returns a key that orders like `value`, with both zeros equal.
I32 toKey(F32 value);
F32 fromKey(I32 key);

/// How a warp holds a value for each expert: lane l has the vectors l, l + 32,
/// and so on. No vector straddles two groups.
class ExpertLayout {
public:
  ExpertLayout(Kernel &k, const Gating &gating);

  /// Returns the expert of this lane's `index`-th value.
  I32 getExpert(I32 index) const {
    return getOffset(index) + k.lane * vectorLength;
  }
  I32 getOffset(I32 index) const {
    return index / vectorLength * (kWarpSize * vectorLength) +
           index % vectorLength;
  }
  /// Tells whether that expert exists.
  Pred holds(int index) const;
  /// Loads this lane's values, with -inf where it holds no expert.
  SmallVector<F32> load(Ptr row) const;

  Kernel &k;
  const int64_t expertCount;
  const int vectorLength;
  const int valueCount;
};

/// Gives kLoserKey to the experts outside the best groups.
void dropLosingGroups(const ExpertLayout &layout, const ExpertGroups &groups,
                      MutableArrayRef<I32> keys);

/// Returns the `count`-th highest distinct `key` of the lanes, or kAbsentKey.
I32 findThreshold(Kernel &k, I32 key, int count);

/// Some of the experts that a warp holds.
class Candidates {
public:
  Candidates(const ExpertLayout &layout,
             function_ref<Pred(int index)> isCandidate);

  I32 getCount() const { return count; }
  /// Gives one to each of the first lanes, and expert 0 to the others. There
  /// must be no more candidates than lanes.
  I32 dealToLanes() const;

private:
  const ExpertLayout &layout;
  SmallVector<I32> masks;
  I32 count = 0;
};

/// Counts the experts of the first `lanes` lanes that rank above this lane's.
/// The other lanes must hold kAbsentKey.
I32 countBetterLanes(Kernel &k, I32 key, I32 expert, I32 lanes);

/// Finds the `count` best experts one by one, which works for any keys. Lane l
/// gets the choices l, l + 32, and so on.
SmallVector<I32> chooseInRounds(const ExpertLayout &layout, ArrayRef<I32> keys,
                                int count);

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_ROUTING_RANKING_H
