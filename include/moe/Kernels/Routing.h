//===- Routing.h - Gating and sorting by expert -----------------*- C++ -*-===//

#ifndef MOE_KERNELS_ROUTING_H
#define MOE_KERNELS_ROUTING_H

#include "moe/Kernels/TileTable.h"

namespace mlir::moe::kernels {

/// A warp keeps a token's scores and choices in registers.
constexpr int64_t kMaxGatedExperts = 4096;
constexpr int64_t kMaxChoices = 256;
/// A block keeps a count for each expert, or group, in shared memory.
constexpr int64_t kMaxExperts = 16384;

/// Softmax and top-k of `logits`, into `weights` and `ids`.
struct Gating {
  Buffer logits, weights, ids;
  bool renormalize = false;
};

/// Sorts the slots of `ids` by expert. A slot's place in that order is its row.
struct Sorting {
  Buffer ids;
  int64_t expertCount;
  /// If given, it first computes `ids`, in the same kernel.
  std::optional<Gating> gating;

  /// The row of each slot, or -1 if its id is out of range.
  Buffer positions;
  /// The token of each row.
  Buffer tokens;
  /// Optional: each expert's inclusive end. With it the order is one that users
  /// see, so it is stable, and rows past the last end get token -1.
  Buffer offsets;
  /// Optional: the table to fill for the experts' GEMMs.
  const TileTable *tiles = nullptr;
};

void launchGating(Host &host, const Gating &gating);

/// Takes one launch for a few tokens, and otherwise two.
void launchSorting(Host &host, const Sorting &sorting);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_ROUTING_H
