//===- Experts.cpp - Grouped matmuls and activations ----------------------===//

#include "Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::moe;

using Tile = TensorBuilder::Tile;

Value moe::getGroupBounds(TensorBuilder &b, Value offsets,
                          OpFoldResult numRows) {
  Type i64 = b.getI64Type();
  OpFoldResult numGroups = b.sizes(offsets).front();
  Value one = b.index(1);
  Value numBounds = b.createOrFold<arith::AddIOp>(b.index(numGroups), one);
  Value limit = b.convert(b.index(numRows), i64);
  auto step = [&](ValueRange group, ValueRange state) -> SmallVector<Value> {
    Value offset = b.convert(b.extract(offsets, group), i64);
    Value end = arith::MinSIOp::create(
        b, arith::MaxSIOp::create(b, offset, state[1]), limit);
    Value next = arith::AddIOp::create(b, group[0], one);
    return {b.insert(end, state[0], next), end};
  };
  Value zero = b.i64(0);
  Value bounds = b.filled(getAsOpFoldResult(numBounds), zero);
  return b.loop(numGroups, {bounds, zero}, step).front();
}

/// Returns the part of `parameters` [E, ...] that belongs to `expert`.
static Value sliceExpert(TensorBuilder &b, Value parameters, Value expert) {
  Sizes sizes = b.sizes(parameters);
  Sizes offsets(sizes.size(), b.getIndexAttr(0));
  offsets[0] = expert;
  sizes[0] = b.getIndexAttr(1);
  return b.slice(parameters, offsets, sizes, /*droppedAxes=*/1);
}

/// Adds `bias` [N] to each row of the f32 `sums` [M, N].
static Value addBias(TensorBuilder &b, Value sums, Value bias) {
  AffineMap identity = b.getMultiDimIdentityMap(2);
  auto add = linalg::GenericOp::create(
      b, sums.getType(), bias, sums,
      ArrayRef<AffineMap>{identity.dropResult(0), identity},
      SmallVector<utils::IteratorType>(2, utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange x) {
        Value sum = arith::AddFOp::create(b, x[1], b.toF32(x[0]));
        linalg::YieldOp::create(b, sum);
      });
  return add.getResult(0);
}

Value moe::project(TensorBuilder &b, Value rows, Value bounds,
                   Projection projection) {
  Sizes rowSizes = b.sizes(rows);
  Sizes weightSizes = b.sizes(projection.weight);
  OpFoldResult numExperts = weightSizes[0];
  OpFoldResult width = weightSizes[1];

  auto locateGroup = [&](ValueRange expert) {
    Value next = arith::AddIOp::create(b, expert[0], b.index(1));
    Value begin = b.toIndex(b.extract(bounds, expert));
    Value end = b.toIndex(b.extract(bounds, next));
    Value size = arith::SubIOp::create(b, end, begin);
    return Tile{{begin, b.getIndexAttr(0)}, {size, width}};
  };

  auto multiply = [&](ValueRange expert, const Tile &group, Value sums) {
    Value lhs = b.slice(rows, group.offsets, {group.sizes[0], rowSizes[1]});
    Value rhs = sliceExpert(b, projection.weight, expert[0]);
    return linalg::MatmulTransposeBOp::create(b, b.getLoc(), sums.getType(),
                                              {lhs, rhs}, sums)
        .getResult(0);
  };
  Value result = b.filled({rowSizes[0], width}, b.f32(0));
  result = b.updateTiles(numExperts, result, locateGroup, multiply);
  if (!projection.bias)
    return result;

  // With a loop to itself, the matmul stays easy for a back end to tile.
  auto shift = [&](ValueRange expert, const Tile &, Value sums) {
    return addBias(b, sums, sliceExpert(b, projection.bias, expert[0]));
  };
  return b.updateTiles(numExperts, result, locateGroup, shift);
}

Value moe::activate(TensorBuilder &b, Value input, Block &body,
                    Type elementType) {
  Sizes sizes = b.sizes(input);
  Value width = b.createOrFold<arith::DivUIOp>(b.index(sizes.back()),
                                               b.index(body.getNumArguments()));
  sizes.back() = getAsOpFoldResult(width);

  SmallVector<Value> parts;
  Sizes offsets(sizes.size(), b.getIndexAttr(0));
  for (unsigned part : llvm::seq(body.getNumArguments())) {
    offsets.back() =
        getAsOpFoldResult(b.createOrFold<arith::MulIOp>(width, b.index(part)));
    parts.push_back(b.slice(input, offsets, sizes));
  }

  return b.generate(sizes, elementType, parts, [&](ValueRange elements) {
    IRMapping mapping;
    for (auto [argument, element] : llvm::zip(body.getArguments(), elements))
      mapping.map(Value(argument), b.toF32(element));
    for (Operation &op : body.without_terminator())
      b.clone(op, mapping);
    return mapping.lookup(body.getTerminator()->getOperand(0));
  });
}
