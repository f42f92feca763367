//===- Dispatch.cpp - From tokens to experts' rows and back ---------------===//

#include "Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::moe;

//===----------------------------------------------------------------------===//
// Sorting
//===----------------------------------------------------------------------===//

/// Adds 1 to `counters[bucket]`, and returns what it held.
static Value increment(TensorBuilder &b, Value &counters, Value bucket) {
  Value old = b.extract(counters, bucket);
  counters =
      b.insert(arith::AddIOp::create(b, old, b.i32(1)), counters, bucket);
  return old;
}

// This is a counting sort. Ids out of range share a last bucket, so that every
// slot gets a row and every row is written.
SlotOrder moe::sortSlots(TensorBuilder &b, Value ids, OpFoldResult numExperts) {
  Type i32 = b.getI32Type();
  Sizes slots = b.sizes(ids);
  Value lastBucket = b.index(numExperts);
  OpFoldResult numBuckets =
      getAsOpFoldResult(b.createOrFold<arith::AddIOp>(lastBucket, b.index(1)));
  auto classify = [&](ValueRange slot) -> std::pair<Value, Value> {
    Value id = b.extract(ids, slot);
    Value isRouted = b.isInRange(id, lastBucket);
    return {arith::SelectOp::create(b, isRouted, b.toIndex(id), lastBucket),
            isRouted};
  };

  auto count = [&](ValueRange slot, ValueRange state) -> SmallVector<Value> {
    Value counts = state[0];
    increment(b, counts, classify(slot).first);
    return {counts};
  };
  Value counts = b.loop(slots, b.filled(numBuckets, b.i32(0)), count).front();

  auto scan = [&](ValueRange bucket, ValueRange state) -> SmallVector<Value> {
    Value begin = state[1];
    Value end = arith::AddIOp::create(b, begin, b.extract(state[0], bucket));
    return {b.insert(begin, state[0], bucket), end};
  };
  Value bounds = b.loop(numBuckets, {counts, b.i32(0)}, scan).front();

  Value k = b.convert(b.index(slots.back()), i32);
  auto place = [&](ValueRange slot, ValueRange state) -> SmallVector<Value> {
    Value cursors = state[2];
    Value flatSlot = state[3];
    auto [bucket, isRouted] = classify(slot);
    Value row = increment(b, cursors, bucket);
    Value none = b.i32(-1);
    Value position = arith::SelectOp::create(b, isRouted, row, none);
    Value token = arith::SelectOp::create(
        b, isRouted, arith::DivUIOp::create(b, flatSlot, k), none);
    return {b.insert(position, state[0], slot),
            b.insert(token, state[1], b.toIndex(row)), cursors,
            arith::AddIOp::create(b, flatSlot, b.i32(1))};
  };
  Value numSlots = b.index(1);
  for (OpFoldResult size : slots)
    numSlots = b.createOrFold<arith::MulIOp>(numSlots, b.index(size));
  SmallVector<Value> placed =
      b.loop(slots,
             {b.empty(slots, i32), b.empty(getAsOpFoldResult(numSlots), i32),
              bounds, b.i32(0)},
             place);
  return {bounds, placed[0], placed[1]};
}

//===----------------------------------------------------------------------===//
// Gathering
//===----------------------------------------------------------------------===//

Value moe::flattenTokens(TensorBuilder &b, Value input) {
  auto type = cast<RankedTensorType>(input.getType());
  int64_t lastAxis = type.getRank() - 1;
  if (lastAxis == 1)
    return input;
  if (lastAxis == 0)
    return tensor::ExpandShapeOp::create(b, type.clone({1, type.getDimSize(0)}),
                                         input, ReassociationIndices{0, 1});
  SmallVector<ReassociationIndices> groups(2);
  llvm::append_range(groups[0], llvm::seq(lastAxis));
  groups[1].push_back(lastAxis);
  return tensor::CollapseShapeOp::create(b, input, groups);
}

Value moe::gatherRows(TensorBuilder &b, Value rows, Value indices,
                      Type elementType) {
  Sizes rowSizes = b.sizes(rows);
  Value numRows = b.index(rowSizes[0]);
  Sizes sizes = b.sizes(indices);
  unsigned columnAxis = sizes.size();
  sizes.push_back(rowSizes[1]);
  return b.generate(sizes, elementType, indices, [&](ValueRange x) {
    Value column = b.loopIndex(columnAxis);
    auto read = [&] { return b.extract(rows, {b.toIndex(x[0]), column}); };
    Value isRow = b.isInRange(x[0], numRows);
    return b.computeIf(isRow, read, b.zero(getElementTypeOrSelf(rows)));
  });
}

//===----------------------------------------------------------------------===//
// Combining
//===----------------------------------------------------------------------===//

/// Returns f32 zeros [..., `width`] for the tokens of `weights` [..., k].
static Value createSums(TensorBuilder &b, Value weights, OpFoldResult width) {
  Sizes sizes = b.sizes(weights);
  sizes.back() = width;
  return b.filled(sizes, b.f32(0));
}

static unsigned getSlotAxis(Value weights) {
  return cast<RankedTensorType>(weights.getType()).getRank() - 1;
}

static Value addWeighted(TensorBuilder &b, Value sum, Value weight,
                         Value element) {
  Value wideWeight = b.toF32(weight);
  Value product = arith::MulFOp::create(b, wideWeight, b.toF32(element));
  return arith::AddFOp::create(b, sum, product);
}

Value moe::combineSlots(TensorBuilder &b, Value slots, Value weights) {
  Value sums = createSums(b, weights, b.sizes(slots).back());
  return b.reduce(
      {weights, slots}, sums, getSlotAxis(weights),
      [&](ValueRange x) { return addWeighted(b, x[2], x[0], x[1]); });
}

Value moe::combineRows(TensorBuilder &b, Value rows, Value positions,
                       Value weights) {
  Sizes rowSizes = b.sizes(rows);
  Value numRows = b.index(rowSizes[0]);
  Value sums = createSums(b, weights, rowSizes[1]);
  unsigned slotAxis = getSlotAxis(weights);
  return b.reduce({weights, positions}, sums, slotAxis, [&](ValueRange x) {
    Value column = b.loopIndex(slotAxis + 1);
    auto add = [&] {
      Value element = b.extract(rows, {b.toIndex(x[1]), column});
      return addWeighted(b, x[2], x[0], element);
    };
    return b.computeIf(b.isInRange(x[1], numRows), add, x[2]);
  });
}
