//===- VectorizeMatmuls.cpp - The matmul kernel for CPUs ------------------===//
//
// An expert has few rows, so its weights are used only a few times each, and
// packing them would cost more than it saves. The kernel therefore computes a
// small tile of dot products along K, where the operands are contiguous.
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"
#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUVECTORIZEMATMULSPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

namespace {

/// The rows and columns whose dot products are in registers together. Lists of
/// sums are in row-major order.
struct RegisterTile {
  SmallVector<Value> rows;
  SmallVector<Value> columns;
};

class KernelEmitter {
public:
  KernelEmitter(const DotProducts &matmul,
                const CPUVectorizeMatmulsPassOptions &options)
      : b(matmul.op->getLoc(), matmul.op), matmul(matmul), options(options) {}

  void emitMatmul();

private:
  void emitColumns(ArrayRef<Value> columns);
  void emitTile(Value firstRow, unsigned numRows, ArrayRef<Value> columns);
  SmallVector<Value> accumulate(const RegisterTile &tile, Value begin,
                                Value end, ValueRange sums);
  void prefetchNextColumns(const RegisterTile &tile, Value k);
  Value loadAsF32(Value matrix, Value row, Value k, VectorType type);
  Value addLanes(Value vector);
  void addToResult(const RegisterTile &tile, ValueRange sums);

  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Value plus(Value index, int64_t offset) {
    return b.createOrFold<arith::AddIOp>(index, constant(offset));
  }
  Value roundDown(Value index, int64_t multiple) {
    Value rest = b.createOrFold<arith::RemUIOp>(index, constant(multiple));
    return b.createOrFold<arith::SubIOp>(index, rest);
  }
  Value dim(Value matrix, int64_t axis) {
    return b.createOrFold<memref::DimOp>(matrix, axis);
  }

  ImplicitLocOpBuilder b;
  DotProducts matmul;
  CPUVectorizeMatmulsPassOptions options;
};

} // namespace

void KernelEmitter::emitMatmul() {
  Value numColumns = dim(matmul.rhs, 0);
  Value lastColumn = plus(numColumns, -1);
  Value begin = constant(0);
  auto loop =
      scf::ForOp::create(b, begin, numColumns, constant(options.columns));
  b.setInsertionPointToStart(loop.getBody());

  // A tile that overhangs repeats the last column, which needs no second
  // version of the kernel.
  SmallVector<Value> columns;
  for (unsigned offset : llvm::seq(options.columns))
    columns.push_back(arith::MinUIOp::create(
        b, plus(loop.getInductionVar(), offset), lastColumn));
  emitColumns(columns);
}

/// Spare rows are most of a small expert's work, so each count of them has a
/// version of the kernel.
void KernelEmitter::emitColumns(ArrayRef<Value> columns) {
  Value numRows = dim(matmul.lhs, 0);
  Value wholeRows = roundDown(numRows, options.rows);
  Value begin = constant(0);
  scf::ForOp::create(b, begin, wholeRows, constant(options.rows), ValueRange(),
                     [&](OpBuilder &, Location, Value row, ValueRange) {
                       emitTile(row, options.rows, columns);
                       scf::YieldOp::create(b);
                     });

  Value spareRows = arith::SubIOp::create(b, numRows, wholeRows);
  for (unsigned count : llvm::seq(1U, options.rows)) {
    Value matches = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                          spareRows, constant(count));
    scf::IfOp::create(b, matches, [&](OpBuilder &, Location) {
      emitTile(wholeRows, count, columns);
      scf::YieldOp::create(b);
    });
  }
}

void KernelEmitter::emitTile(Value firstRow, unsigned numRows,
                             ArrayRef<Value> columns) {
  RegisterTile tile{{}, llvm::to_vector(columns)};
  for (unsigned offset : llvm::seq(numRows))
    tile.rows.push_back(plus(firstRow, offset));

  auto type = VectorType::get(options.lanes, b.getF32Type());
  SmallVector<Value> sums(numRows * columns.size(),
                          arith::ConstantOp::create(b, b.getZeroAttr(type)));
  Value depth = dim(matmul.rhs, 1);
  Value wholeDepth = roundDown(depth, options.lanes);
  sums = accumulate(tile, constant(0), wholeDepth, sums);
  for (Value &sum : sums)
    sum = addLanes(sum);
  if (!isEqualConstantIntOrValue(wholeDepth, depth))
    sums = accumulate(tile, wholeDepth, depth, sums);
  addToResult(tile, sums);
}

/// Adds the products along K from `begin` to `end`, as many at a time as `sums`
/// have lanes.
SmallVector<Value> KernelEmitter::accumulate(const RegisterTile &tile,
                                             Value begin, Value end,
                                             ValueRange sums) {
  auto type = cast<VectorType>(sums.front().getType());
  auto step = [&](OpBuilder &, Location, Value k, ValueRange partial) {
    if (type.getNumElements() == options.lanes)
      prefetchNextColumns(tile, k);
    SmallVector<Value> weights;
    for (Value column : tile.columns)
      weights.push_back(loadAsF32(matmul.rhs, column, k, type));
    SmallVector<Value> next;
    for (Value row : tile.rows) {
      Value input = loadAsF32(matmul.lhs, row, k, type);
      for (Value weight : weights)
        next.push_back(
            vector::FMAOp::create(b, input, weight, partial[next.size()]));
    }
    scf::YieldOp::create(b, next);
  };
  return scf::ForOp::create(b, begin, end, constant(type.getNumElements()),
                            sums, step)
      .getResults();
}

/// Fetches the next tile's weights, spread evenly over all the steps on the
/// current ones. Otherwise the first rows wait for memory while it idles during
/// the rest. This is a hint, so it may run on past the end of a row.
void KernelEmitter::prefetchNextColumns(const RegisterTile &tile, Value k) {
  auto multiply = [&](Value x, Value y) {
    return b.createOrFold<arith::MulIOp>(x, y);
  };
  auto divide = [&](Value x, int64_t y) {
    return b.createOrFold<arith::DivUIOp>(x, constant(y));
  };
  Value numPasses =
      divide(plus(dim(matmul.lhs, 0), options.rows - 1), options.rows);
  Value stride = b.createOrFold<arith::CeilDivUIOp>(
      constant(int64_t{options.lanes} * options.columns), numPasses);
  Value pass = divide(tile.rows.front(), options.rows);
  Value earlierSteps =
      multiply(pass, divide(dim(matmul.rhs, 1), options.lanes));
  Value step = arith::AddIOp::create(b, earlierSteps, divide(k, options.lanes));
  Value next = plus(tile.columns.back(), 1);
  memref::PrefetchOp::create(b, matmul.rhs,
                             ValueRange{next, multiply(step, stride)},
                             /*isWrite=*/false, /*localityHint=*/2,
                             /*isDataCache=*/true);
}

Value KernelEmitter::loadAsF32(Value matrix, Value row, Value k,
                               VectorType type) {
  VectorType storedType = type.clone(getElementTypeOrSelf(matrix));
  Value stored =
      vector::LoadOp::create(b, storedType, matrix, ValueRange{row, k});
  if (storedType == type)
    return stored;
  return arith::ExtFOp::create(b, type, stored);
}

/// Adds halves until one lane is left. Unlike a vector.reduction, this is quick
/// and has a fixed order too.
Value KernelEmitter::addLanes(Value vector) {
  for (int64_t half = options.lanes / 2; half > 0; half /= 2) {
    auto getHalf = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          b, vector, vector, llvm::to_vector(llvm::seq(first, first + half)));
    };
    Value low = getHalf(0);
    vector = arith::AddFOp::create(b, low, getHalf(half));
  }
  return vector;
}

/// All loads come before the stores, so that a repeated column is added once.
void KernelEmitter::addToResult(const RegisterTile &tile, ValueRange sums) {
  SmallVector<std::array<Value, 2>> places;
  for (Value row : tile.rows)
    for (Value column : tile.columns)
      places.push_back({row, column});

  SmallVector<Value> totals;
  for (auto [place, sum] : llvm::zip_equal(places, sums)) {
    Value old = memref::LoadOp::create(b, matmul.sums, ArrayRef(place));
    totals.push_back(
        arith::AddFOp::create(b, old, vector::ExtractOp::create(b, sum, 0)));
  }
  for (auto [place, total] : llvm::zip_equal(places, totals))
    memref::StoreOp::create(b, total, matmul.sums, ArrayRef(place));
}

namespace {

struct CPUVectorizeMatmulsPass
    : moe::impl::CPUVectorizeMatmulsPassBase<CPUVectorizeMatmulsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (!llvm::isPowerOf2_32(lanes) || rows == 0 || columns == 0) {
      emitError(getOperation()->getLoc())
          << "option 'lanes' must be a power of two, and 'rows' and 'columns' "
             "positive";
      return signalPassFailure();
    }
    for (const DotProducts &matmul : findDotProducts(getOperation())) {
      KernelEmitter(matmul, {lanes, rows, columns}).emitMatmul();
      matmul.op->erase();
    }
  }
};

} // namespace
