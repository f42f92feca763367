//===- Gating.cpp - Scores, selection and routing weights -----------------===//

#include "Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <limits>

using namespace mlir;
using namespace mlir::moe;

/// Keeps a token whose weights are all zero from dividing by zero.
static constexpr float kRenormalizeEpsilon = 1e-20F;

/// Folds the last axis of `input` with `CombineOp`, in f32.
template <typename CombineOp>
static Value reduceLastAxis(TensorBuilder &b, Value input, float identity) {
  Sizes sizes = b.leadingSizes(input);
  Value init = b.filled(sizes, b.f32(identity));
  return b.reduce(input, init, sizes.size(), [&](ValueRange x) -> Value {
    return CombineOp::create(b, x[1], b.toF32(x[0]));
  });
}

Value moe::softmax(TensorBuilder &b, Value logits) {
  Sizes sizes = b.sizes(logits);
  Type f32 = b.getF32Type();
  Value max = reduceLastAxis<arith::MaximumFOp>(
      b, logits, -std::numeric_limits<float>::infinity());
  Value exp = b.generate(sizes, f32, {logits, max}, [&](ValueRange x) -> Value {
    Value shifted = arith::SubFOp::create(b, b.toF32(x[0]), x[1]);
    return math::ExpOp::create(b, shifted);
  });
  Value sum = reduceLastAxis<arith::AddFOp>(b, exp, 0);
  return b.generate(sizes, f32, {exp, sum}, [&](ValueRange x) -> Value {
    return arith::DivFOp::create(b, x[0], x[1]);
  });
}

/// Returns an i32 that orders as the f32 `score` does, with NaN lowest.
static Value toOrderedInteger(TensorBuilder &b, Value score) {
  Value magnitude = arith::BitcastOp::create(b, b.getI32Type(),
                                             math::AbsFOp::create(b, score));
  Value negated = arith::SubIOp::create(b, b.i32(0), magnitude);
  Value isNegative =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, score, b.f32(0));
  Value ordered = arith::SelectOp::create(b, isNegative, negated, magnitude);
  Value isNaN =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, score, score);
  return arith::SelectOp::create(
      b, isNaN, b.i32(std::numeric_limits<int32_t>::min()), ordered);
}

/// A key holds the score above the complement of the id. So a token's keys are
/// distinct, and the greater key is the better expert.
static Value encodeKey(TensorBuilder &b, Value score, Value id) {
  Type i64 = b.getI64Type();
  Value ordered = b.convert(toOrderedInteger(b, score), i64);
  Value high = arith::ShLIOp::create(b, ordered, b.i64(32));
  Value wideId = b.convert(id, i64);
  Value low = arith::XOrIOp::create(b, wideId, b.i64(0xffffffff));
  return arith::OrIOp::create(b, high, low);
}

static Value decodeId(TensorBuilder &b, Value key) {
  Value low = b.convert(key, b.getI32Type());
  return arith::XOrIOp::create(b, low, b.i32(-1));
}

/// Returns the greatest of a token's `keys` [E] that is less than `limit`.
static Value findGreatestBelow(TensorBuilder &b, Value keys, Value limit) {
  Value lowest = b.i64(std::numeric_limits<int64_t>::min());
  auto step = [&](ValueRange expert, ValueRange best) -> SmallVector<Value> {
    Value key = b.extract(keys, expert);
    Value isBelow =
        arith::CmpIOp::create(b, arith::CmpIPredicate::slt, key, limit);
    Value candidate = arith::SelectOp::create(b, isBelow, key, lowest);
    return {arith::MaxSIOp::create(b, best[0], candidate)};
  };
  return b.loop(b.sizes(keys), lowest, step).front();
}

/// Locates the row of `token` in a tensor [..., `width`].
static TensorBuilder::Tile locateRow(TensorBuilder &b, ValueRange token,
                                     OpFoldResult width) {
  unsigned rank = token.size();
  TensorBuilder::Tile row{Sizes(token.begin(), token.end()),
                          Sizes(rank, b.getIndexAttr(1)), rank};
  row.offsets.push_back(b.getIndexAttr(0));
  row.sizes.push_back(width);
  return row;
}

Value moe::selectTopK(TensorBuilder &b, Value scores, int64_t k, Type idType) {
  Sizes sizes = b.sizes(scores);
  Value keys = b.generate(sizes, b.getI64Type(), scores, [&](ValueRange x) {
    return encodeKey(b, x[0], b.loopIndex(sizes.size() - 1));
  });

  OpFoldResult numExperts = sizes.back();
  OpFoldResult numSlots = b.getIndexAttr(k);
  sizes.back() = numSlots;
  auto locate = [&](ValueRange token) { return locateRow(b, token, numSlots); };
  auto select = [&](ValueRange token, const TensorBuilder::Tile &, Value ids) {
    TensorBuilder::Tile row = locateRow(b, token, numExperts);
    Value tokenKeys = b.slice(keys, row.offsets, row.sizes, row.droppedAxes);
    auto next = [&](ValueRange slot, ValueRange state) -> SmallVector<Value> {
      Value key = findGreatestBelow(b, tokenKeys, state[1]);
      Value id = b.convert(decodeId(b, key), idType);
      return {b.insert(id, state[0], slot), key};
    };
    Value noLimit = b.i64(std::numeric_limits<int64_t>::max());
    return b.loop(numSlots, {ids, noLimit}, next).front();
  };
  return b.updateTiles(ArrayRef(sizes).drop_back(), b.empty(sizes, idType),
                       locate, select);
}

Value moe::gatherScores(TensorBuilder &b, Value scores, Value ids) {
  Sizes sizes = b.sizes(ids);
  return b.generate(sizes, b.getF32Type(), ids, [&](ValueRange id) {
    SmallVector<Value> indices;
    for (unsigned axis : llvm::seq<unsigned>(sizes.size() - 1))
      indices.push_back(b.loopIndex(axis));
    indices.push_back(b.toIndex(id[0]));
    return b.extract(scores, indices);
  });
}

Value moe::renormalize(TensorBuilder &b, Value weights) {
  Value sum = reduceLastAxis<arith::AddFOp>(b, weights, 0);
  auto divide = [&](ValueRange x) -> Value {
    Value divisor = arith::AddFOp::create(b, x[1], b.f32(kRenormalizeEpsilon));
    return arith::DivFOp::create(b, x[0], divisor);
  };
  return b.generate(b.sizes(weights), b.getF32Type(), {weights, sum}, divide);
}
