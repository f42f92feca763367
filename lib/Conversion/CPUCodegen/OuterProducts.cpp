//===- OuterProducts.cpp - The CPU's kernel for weights [K, N] ------------===//
//
// A register holds the sums of neighbouring columns, and each step along K adds
// a run of the weights times one input. A walk down the whole of K would touch
// a new page at every step, so the kernel sweeps across a band of a few rows of
// the weights, and then goes on to the next band.
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

static constexpr unsigned kCacheLineBits = 512;

namespace {

class OuterProductKernel {
public:
  OuterProductKernel(const Matmul &matmul, TileShape shape, unsigned band)
      : b(matmul.op), matmul(matmul), shape(shape), band(band) {}

  void emit();

private:
  void emitColumns(Value begin, Value end, TileShape tileShape);
  void emitTile(const RegisterTile &tile, unsigned lanes, Value begin,
                Value end);
  void prefetchNextBand(const RegisterTile &tile, unsigned lanes, Value k);

  KernelBuilder b;
  Matmul matmul;
  TileShape shape;
  unsigned band;
};

} // namespace

void OuterProductKernel::emit() {
  Value numColumns = b.dim(matmul.rhs, 1);
  Value wholeColumns = b.roundDown(numColumns, shape.lanes);
  emitColumns(b.constant(0), wholeColumns, shape);
  if (!isEqualConstantIntOrValue(wholeColumns, numColumns))
    emitColumns(wholeColumns, numColumns,
                {/*lanes=*/1, /*rows=*/1, shape.columns});
}

void OuterProductKernel::emitColumns(Value begin, Value end,
                                     TileShape tileShape) {
  Value numRows = b.dim(matmul.lhs, 0);
  Value depth = b.dim(matmul.rhs, 0);
  b.loop(b.constant(0), depth, band, [&](Value top) {
    Value bottom = arith::MinUIOp::create(b, b.plus(top, band), depth);
    auto emitRows = [&](ArrayRef<Value> columns) {
      b.forEachRowTile(numRows, tileShape.rows, [&](ArrayRef<Value> rows) {
        emitTile({rows, columns}, tileShape.lanes, top, bottom);
      });
    };
    b.forEachColumnTile(begin, end, tileShape.columns, tileShape.lanes,
                        emitRows);
  });
}

/// Adds the products along K from `begin` to `end`.
void OuterProductKernel::emitTile(const RegisterTile &tile, unsigned lanes,
                                  Value begin, Value end) {
  auto type = VectorType::get(lanes, b.getF32Type());
  auto scalarType = VectorType::get(1, b.getF32Type());
  auto step = [&](OpBuilder &, Location, Value k, ValueRange partial) {
    prefetchNextBand(tile, lanes, k);
    SmallVector<Value> weights;
    for (Value column : tile.columns)
      weights.push_back(b.loadAsF32(matmul.rhs, k, column, type));
    SmallVector<Value> next;
    for (Value row : tile.rows) {
      Value input = b.createOrFold<vector::BroadcastOp>(
          type, b.loadAsF32(matmul.lhs, row, k, scalarType));
      for (Value weight : weights)
        next.push_back(
            vector::FMAOp::create(b, input, weight, partial[next.size()]));
    }
    scf::YieldOp::create(b, next);
  };
  SmallVector<Value> zeros(tile.rows.size() * tile.columns.size(),
                           b.zeros(type));
  auto loop = scf::ForOp::create(b, begin, end, b.constant(1), zeros, step);
  b.addToResult(matmul.sums, tile, loop.getResults());
}

/// The processor does not foresee the jump from one band to the next.
void OuterProductKernel::prefetchNextBand(const RegisterTile &tile,
                                          unsigned lanes, Value k) {
  unsigned runBits =
      lanes * getElementTypeOrSelf(matmul.rhs).getIntOrFloatBitWidth();
  unsigned runsInLine = std::max(kCacheLineBits / runBits, 1U);
  Value below = b.plus(k, band);
  for (size_t run = 0; run < tile.columns.size(); run += runsInLine)
    b.prefetch(matmul.rhs, below, tile.columns[run]);
}

void moe::emitOuterProducts(const Matmul &matmul, TileShape shape,
                            unsigned band) {
  OuterProductKernel(matmul, shape, band).emit();
}
