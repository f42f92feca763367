//===- DotProducts.cpp - The CPU's kernel for weights [N, K] --------------===//
//
// Both operands are contiguous along K, so a register holds the partial sums of
// one dot product, and its lanes are added at the end.
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::moe;

namespace {

class DotProductKernel {
public:
  DotProductKernel(const Matmul &matmul, TileShape shape)
      : b(matmul.op), matmul(matmul), shape(shape) {}

  void emit();

private:
  void emitTile(const RegisterTile &tile);
  SmallVector<Value> accumulate(const RegisterTile &tile, Value begin,
                                Value end, ValueRange sums);
  void prefetchNextColumns(const RegisterTile &tile, Value k);
  Value addLanes(Value vector);

  KernelBuilder b;
  Matmul matmul;
  TileShape shape;
};

} // namespace

void DotProductKernel::emit() {
  Value numRows = b.dim(matmul.lhs, 0);
  Value numColumns = b.dim(matmul.rhs, 0);
  auto emitRows = [&](ArrayRef<Value> columns) {
    b.forEachRowTile(numRows, shape.rows,
                     [&](ArrayRef<Value> rows) { emitTile({rows, columns}); });
  };
  b.forEachColumnTile(b.constant(0), numColumns, shape.columns, /*width=*/1,
                      emitRows);
}

void DotProductKernel::emitTile(const RegisterTile &tile) {
  SmallVector<Value> sums(
      tile.rows.size() * tile.columns.size(),
      b.zeros(VectorType::get(shape.lanes, b.getF32Type())));
  Value depth = b.dim(matmul.rhs, 1);
  Value wholeDepth = b.roundDown(depth, shape.lanes);
  sums = accumulate(tile, b.constant(0), wholeDepth, sums);
  for (Value &sum : sums)
    sum = addLanes(sum);
  if (!isEqualConstantIntOrValue(wholeDepth, depth))
    sums = accumulate(tile, wholeDepth, depth, sums);
  b.addToResult(matmul.sums, tile, sums);
}

/// Adds the products along K from `begin` to `end`, as many at a time as `sums`
/// have lanes.
SmallVector<Value> DotProductKernel::accumulate(const RegisterTile &tile,
                                                Value begin, Value end,
                                                ValueRange sums) {
  auto type = cast<VectorType>(sums.front().getType());
  auto step = [&](OpBuilder &, Location, Value k, ValueRange partial) {
    if (type.getNumElements() == shape.lanes)
      prefetchNextColumns(tile, k);
    SmallVector<Value> weights;
    for (Value column : tile.columns)
      weights.push_back(b.loadAsF32(matmul.rhs, column, k, type));
    SmallVector<Value> next;
    for (Value row : tile.rows) {
      Value input = b.loadAsF32(matmul.lhs, row, k, type);
      for (Value weight : weights)
        next.push_back(
            vector::FMAOp::create(b, input, weight, partial[next.size()]));
    }
    scf::YieldOp::create(b, next);
  };
  return scf::ForOp::create(b, begin, end, b.constant(type.getNumElements()),
                            sums, step)
      .getResults();
}

/// Fetches the next tile's weights, spread evenly over all the steps on the
/// current ones. Otherwise the first rows wait for memory while it idles during
/// the rest. This is a hint, so it may run on past the end of a row.
void DotProductKernel::prefetchNextColumns(const RegisterTile &tile, Value k) {
  auto multiply = [&](Value x, Value y) {
    return b.createOrFold<arith::MulIOp>(x, y);
  };
  auto divide = [&](Value x, int64_t y) {
    return b.createOrFold<arith::DivUIOp>(x, b.constant(y));
  };
  Value numPasses =
      divide(b.plus(b.dim(matmul.lhs, 0), shape.rows - 1), shape.rows);
  Value stride = b.createOrFold<arith::CeilDivUIOp>(
      b.constant(int64_t{shape.lanes} * shape.columns), numPasses);
  Value pass = divide(tile.rows.front(), shape.rows);
  Value earlierSteps =
      multiply(pass, divide(b.dim(matmul.rhs, 1), shape.lanes));
  Value step = arith::AddIOp::create(b, earlierSteps, divide(k, shape.lanes));
  Value next = b.plus(tile.columns.back(), 1);
  b.prefetch(matmul.rhs, next, multiply(step, stride));
}

/// Adds halves until one lane is left. Unlike a vector.reduction, this is quick
/// and has a fixed order too.
Value DotProductKernel::addLanes(Value vector) {
  for (int64_t half = shape.lanes / 2; half > 0; half /= 2) {
    auto getHalf = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          b, vector, vector, llvm::to_vector(llvm::seq(first, first + half)));
    };
    Value low = getHalf(0);
    vector = arith::AddFOp::create(b, low, getHalf(half));
  }
  return vector;
}

void moe::emitDotProducts(const Matmul &matmul, TileShape shape) {
  DotProductKernel(matmul, shape).emit();
}
