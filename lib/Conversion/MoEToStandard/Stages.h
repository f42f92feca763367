//===- Stages.h - The steps of an MoE layer, on tensors ---------*- C++ -*-===//
//
// Each op is defined as a composition of these stages. In the shapes below,
// "..." stands for any leading axes.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_CONVERSION_MOETOSTANDARD_STAGES_H
#define MOE_LIB_CONVERSION_MOETOSTANDARD_STAGES_H

#include "TensorBuilder.h"

namespace mlir::moe {

//===----------------------------------------------------------------------===//
// Gating
//===----------------------------------------------------------------------===//

/// Returns the softmax of `logits` [..., E], in f32.
Value softmax(TensorBuilder &b, Value logits);

/// Returns the ids [..., k] of the best of the f32 `scores` [..., E], best
/// first. Ties go to the lower id, and NaN ranks last.
Value selectTopK(TensorBuilder &b, Value scores, int64_t k, Type idType);

/// Returns the `scores` [..., E] of `ids` [..., k], which must be in range.
Value gatherScores(TensorBuilder &b, Value scores, Value ids);

/// Scales the f32 `weights` [..., k] so that each token's sum to 1.
Value renormalize(TensorBuilder &b, Value weights);

//===----------------------------------------------------------------------===//
// Dispatch
//===----------------------------------------------------------------------===//

/// The slots of all tokens, sorted by expert into S rows.
struct SlotOrder {
  /// [E + 1]: expert e has the rows from bounds[e] up to bounds[e + 1].
  Value bounds;
  /// [..., k]: the row of each slot, or -1 if its id is out of range.
  Value positions;
  /// [S]: the flat index of each row's token, or -1 for a row in no group.
  Value tokens;
};

/// Sorts the slots of `ids` [..., k] by expert, stably. The results are i32.
SlotOrder sortSlots(TensorBuilder &b, Value ids, OpFoldResult numExperts);

/// Returns `input` [..., H] as a matrix with one row for each token.
Value flattenTokens(TensorBuilder &b, Value input);

/// Returns the `rows` [M, H] that `indices` [...] name, as [..., H]. An index
/// out of range gives zeros.
Value gatherRows(TensorBuilder &b, Value rows, Value indices, Type elementType);

/// Returns the f32 sum over k of `slots` [..., k, H] times `weights` [..., k].
Value combineSlots(TensorBuilder &b, Value slots, Value weights);

/// Like `combineSlots`, for slots that lie at `positions` [..., k] of `rows`
/// [M, H]. A position out of range adds nothing, whatever its weight.
Value combineRows(TensorBuilder &b, Value rows, Value positions, Value weights);

//===----------------------------------------------------------------------===//
// Experts
//===----------------------------------------------------------------------===//

/// Turns the groups' ends `offsets` [E], which may decrease or overshoot, into
/// `bounds` [E + 1] that rise from 0 to at most `numRows`.
Value getGroupBounds(TensorBuilder &b, Value offsets, OpFoldResult numRows);

/// The parameters of one linear layer of all experts.
struct Projection {
  /// [E, N, K].
  Value weight;
  /// [E, N], or null.
  Value bias;
};

/// Applies each expert's projection to its group of `rows` [M, K], and returns
/// [M, N] in f32. Rows in no group are not read, and give zeros.
Value project(TensorBuilder &b, Value rows, Value bounds,
              Projection projection);

/// Applies the scalar function `body` of n arguments to the n equal parts of
/// the last axis of `input`.
Value activate(TensorBuilder &b, Value input, Block &body, Type elementType);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_MOETOSTANDARD_STAGES_H
