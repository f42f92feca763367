//===- KernelBuilder.cpp - What the CPU's matmul kernels share ------------===//

#include "KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

Value KernelBuilder::constant(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value KernelBuilder::plus(Value index, int64_t offset) {
  return createOrFold<arith::AddIOp>(index, constant(offset));
}

Value KernelBuilder::roundDown(Value index, int64_t multiple) {
  Value rest = createOrFold<arith::RemUIOp>(index, constant(multiple));
  return createOrFold<arith::SubIOp>(index, rest);
}

Value KernelBuilder::dim(Value matrix, int64_t axis) {
  return createOrFold<memref::DimOp>(matrix, axis);
}

Value KernelBuilder::zeros(VectorType type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value KernelBuilder::loadAsF32(Value matrix, Value row, Value column,
                               VectorType type) {
  VectorType storedType = type.clone(getElementTypeOrSelf(matrix));
  Value stored = vector::LoadOp::create(*this, storedType, matrix,
                                        ValueRange{row, column});
  if (storedType == type)
    return stored;
  return arith::ExtFOp::create(*this, type, stored);
}

void KernelBuilder::prefetch(Value matrix, Value row, Value column) {
  memref::PrefetchOp::create(*this, matrix, ValueRange{row, column},
                             /*isWrite=*/false, /*localityHint=*/2,
                             /*isDataCache=*/true);
}

void KernelBuilder::loop(Value begin, Value end, int64_t step,
                         function_ref<void(Value)> body) {
  auto forOp = scf::ForOp::create(*this, begin, end, constant(step));
  InsertionGuard guard(*this);
  setInsertionPointToStart(forOp.getBody());
  body(forOp.getInductionVar());
}

void KernelBuilder::forEachRowTile(Value end, unsigned count, TileBody body) {
  auto emitTile = [&](Value first, unsigned numRows) {
    SmallVector<Value> rows;
    for (unsigned offset : llvm::seq(numRows))
      rows.push_back(plus(first, offset));
    body(rows);
  };
  Value wholeRows = roundDown(end, count);
  loop(constant(0), wholeRows, count, [&](Value row) { emitTile(row, count); });

  Value spareRows = arith::SubIOp::create(*this, end, wholeRows);
  for (unsigned numRows : llvm::seq(1U, count)) {
    Value matches = arith::CmpIOp::create(*this, arith::CmpIPredicate::eq,
                                          spareRows, constant(numRows));
    scf::IfOp::create(*this, matches, [&](OpBuilder &, Location) {
      emitTile(wholeRows, numRows);
      scf::YieldOp::create(*this);
    });
  }
}

void KernelBuilder::forEachColumnTile(Value begin, Value end, unsigned count,
                                      unsigned width, TileBody body) {
  int64_t run = width;
  Value last = plus(end, -run);
  loop(begin, end, count * run, [&](Value first) {
    SmallVector<Value> columns;
    for (unsigned offset : llvm::seq(count))
      columns.push_back(
          arith::MinUIOp::create(*this, plus(first, offset * run), last));
    body(columns);
  });
}

void KernelBuilder::addToResult(Value result, const RegisterTile &tile,
                                ValueRange sums) {
  auto type = cast<VectorType>(sums.front().getType());
  for (Value row : tile.rows) {
    // Runs may repeat, so all of a row's loads come before its stores.
    SmallVector<Value> totals;
    for (auto [column, sum] : llvm::zip_first(tile.columns, sums))
      totals.push_back(arith::AddFOp::create(
          *this, loadAsF32(result, row, column, type), sum));
    for (auto [column, total] : llvm::zip_equal(tile.columns, totals))
      vector::StoreOp::create(*this, total, result, ValueRange{row, column});
    sums = sums.drop_front(totals.size());
  }
}
