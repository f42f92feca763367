//===- Selection.cpp - The best experts of each token ---------------------===//
//
// Experts and groups are ranked by i64 keys. A key holds a value's rank above
// the complement of its index, so a token's keys are distinct, and the greater
// key is the better one.
//
//===----------------------------------------------------------------------===//

#include "Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <limits>

using namespace mlir;
using namespace mlir::moe;

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

/// The two ranks below that of -inf.
static constexpr int32_t kExcludedRank = std::numeric_limits<int32_t>::min();
static constexpr int32_t kNaNRank = kExcludedRank + 1;

/// Returns an i32 that orders as the f32 `value` does, with NaN lowest.
static Value getRank(TensorBuilder &b, Value value) {
  Value magnitude = arith::BitcastOp::create(b, b.getI32Type(),
                                             math::AbsFOp::create(b, value));
  Value negated = arith::SubIOp::create(b, b.i32(0), magnitude);
  Value isNegative =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, value, b.f32(0));
  Value ordered = arith::SelectOp::create(b, isNegative, negated, magnitude);
  Value isNaN =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
  return arith::SelectOp::create(b, isNaN, b.i32(kNaNRank), ordered);
}

static Value encodeKey(TensorBuilder &b, Value rank, Value index) {
  Type i64 = b.getI64Type();
  Value wideRank = b.convert(rank, i64);
  Value high = arith::ShLIOp::create(b, wideRank, b.i64(32));
  Value wideIndex = b.convert(index, i64);
  Value low = arith::XOrIOp::create(b, wideIndex, b.i64(0xffffffff));
  return arith::OrIOp::create(b, high, low);
}

static Value decodeIndex(TensorBuilder &b, Value key) {
  Value low = b.convert(key, b.getI32Type());
  return arith::XOrIOp::create(b, low, b.i32(-1));
}

/// Returns the keys of the f32 `values` [..., E].
static Value getKeys(TensorBuilder &b, Value values) {
  Sizes sizes = b.sizes(values);
  return b.generate(sizes, b.getI64Type(), values, [&](ValueRange x) {
    Value rank = getRank(b, x[0]);
    return encodeKey(b, rank, b.loopIndex(sizes.size() - 1));
  });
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

/// Returns the `count` greatest of each token's `keys` [..., E], in order.
static Value selectGreatest(TensorBuilder &b, Value keys, int64_t count) {
  Sizes sizes = b.sizes(keys);
  OpFoldResult numKeys = sizes.back();
  OpFoldResult numPlaces = sizes.back() = b.getIndexAttr(count);
  auto locate = [&](ValueRange token) {
    return locateRow(b, token, numPlaces);
  };
  auto select = [&](ValueRange token, const TensorBuilder::Tile &, Value best) {
    TensorBuilder::Tile row = locateRow(b, token, numKeys);
    Value tokenKeys = b.slice(keys, row.offsets, row.sizes, row.droppedAxes);
    auto next = [&](ValueRange place, ValueRange state) -> SmallVector<Value> {
      Value key = findGreatestBelow(b, tokenKeys, state[1]);
      return {b.insert(key, state[0], place), key};
    };
    Value noLimit = b.i64(std::numeric_limits<int64_t>::max());
    return b.loop(numPlaces, {best, noLimit}, next).front();
  };
  return b.updateTiles(ArrayRef(sizes).drop_back(),
                       b.empty(sizes, b.getI64Type()), locate, select);
}

//===----------------------------------------------------------------------===//
// Groups
//===----------------------------------------------------------------------===//

/// Returns the better and the worse of two f32 values.
static std::pair<Value, Value> sortPair(TensorBuilder &b, Value x, Value y) {
  Value rankOfX = getRank(b, x);
  Value isSorted = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, rankOfX,
                                         getRank(b, y));
  return {arith::SelectOp::create(b, isSorted, x, y),
          arith::SelectOp::create(b, isSorted, y, x)};
}

/// Returns the f32 score of each run of `groupSize` in `values` [..., E].
static Value scoreGroups(TensorBuilder &b, Value values, GroupLimit limit,
                         Value groupSize) {
  Sizes sizes = b.sizes(values);
  sizes.back() = b.getIndexAttr(limit.count);
  return b.generate(sizes, b.getF32Type(), {}, [&](ValueRange) -> Value {
    SmallVector<Value> indices = b.loopIndices(sizes.size());
    Value first = arith::MulIOp::create(b, indices.back(), groupSize);
    auto step = [&](ValueRange member, ValueRange top) -> SmallVector<Value> {
      indices.back() = arith::AddIOp::create(b, first, member[0]);
      auto [best, beaten] = sortPair(b, top[0], b.extract(values, indices));
      return {best, sortPair(b, top[1], beaten).first};
    };
    Value worst = b.f32(std::numeric_limits<float>::quiet_NaN());
    SmallVector<Value> top =
        b.loop(getAsOpFoldResult(groupSize), {worst, worst}, step);
    if (limit.score == GroupScore::Max)
      return top[0];
    return arith::AddFOp::create(b, top[0], top[1]);
  });
}

/// Like `getKeys`, but the experts of all but the best groups rank lowest.
static Value getLimitedKeys(TensorBuilder &b, Value values, GroupLimit limit) {
  Sizes sizes = b.sizes(values);
  Value numExperts = b.index(sizes.back());
  Value groupSize =
      b.createOrFold<arith::DivUIOp>(numExperts, b.index(limit.count));
  Value groupKeys = getKeys(b, scoreGroups(b, values, limit, groupSize));
  Value keptKeys = selectGreatest(b, groupKeys, limit.kept);
  return b.generate(sizes, b.getI64Type(), values, [&](ValueRange x) {
    SmallVector<Value> indices = b.loopIndices(sizes.size());
    Value expert = indices.back();
    indices.back() = arith::DivUIOp::create(b, expert, groupSize);
    Value groupKey = b.extract(groupKeys, indices);
    indices.back() = b.index(limit.kept - 1);
    Value isKept = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, groupKey,
                                         b.extract(keptKeys, indices));
    Value rank = getRank(b, x[0]);
    rank = arith::SelectOp::create(b, isKept, rank, b.i32(kExcludedRank));
    return encodeKey(b, rank, expert);
  });
}

Value moe::selectTopK(TensorBuilder &b, Value values, int64_t k,
                      GroupLimit limit, Type idType) {
  Value keys = limit.kept < limit.count ? getLimitedKeys(b, values, limit)
                                        : getKeys(b, values);
  Value best = selectGreatest(b, keys, k);
  return b.generate(b.sizes(best), idType, best,
                    [&](ValueRange key) { return decodeIndex(b, key[0]); });
}
