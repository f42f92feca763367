//===- TileMatmuls.cpp - Tasks and cache blocks of matmuls ----------------===//

#include "DotProducts.h"
#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Analysis/AliasAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUTILEMATMULSPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

namespace {

/// A range along one axis of a matrix.
struct Span {
  OpFoldResult offset;
  OpFoldResult size;
};

struct CPUTileMatmulsPass
    : moe::impl::CPUTileMatmulsPassBase<CPUTileMatmulsPass> {
  using Base::Base;
  void runOnOperation() override;

private:
  int64_t getRowsInBlock(MemRefType lhs) const;
  void tile(const DotProducts &matmul) const;
};

} // namespace

static Value constant(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

/// Returns the block of `step` at `offset`, cut off at `end`.
static Span getBlock(ImplicitLocOpBuilder &b, Value offset, Value step,
                     Value end) {
  Value left = arith::SubIOp::create(b, end, offset);
  return {offset, arith::MinUIOp::create(b, left, step).getResult()};
}

static Value slice(ImplicitLocOpBuilder &b, Value matrix, Span rows,
                   Span columns) {
  OpFoldResult one = b.getIndexAttr(1);
  return memref::SubViewOp::create(
      b, matrix, ArrayRef{rows.offset, columns.offset},
      ArrayRef{rows.size, columns.size}, ArrayRef{one, one});
}

/// Returns the parallel loop around `matmul` if the rest of its body can be
/// repeated for each block of columns, and null otherwise.
static scf::ParallelOp getLoopToExtend(const DotProducts &matmul) {
  auto loop = dyn_cast<scf::ParallelOp>(matmul.op->getParentOp());
  if (!loop || loop.getNumResults() != 0 ||
      cast<MemRefType>(matmul.rhs.getType()).isDynamicDim(0))
    return nullptr;

  AliasAnalysis aliases(loop);
  auto isRepeatable = [&](Operation &op) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      return aliases.alias(load.getMemRef(), matmul.sums).isNo();
    return &op == matmul.op || isMemoryEffectFree(&op);
  };
  return llvm::all_of(loop.getBody()->without_terminator(), isRepeatable)
             ? loop
             : nullptr;
}

/// Puts `matmul` in a parallel loop over its columns in steps of `step`, and
/// returns the induction variable.
static Value distributeColumns(const DotProducts &matmul, int64_t step) {
  ImplicitLocOpBuilder b(matmul.op->getLoc(), matmul.op);
  scf::ParallelOp loop = getLoopToExtend(matmul);
  if (loop)
    b.setInsertionPoint(loop);

  Value begin = constant(b, 0);
  Value end = b.createOrFold<memref::DimOp>(matmul.rhs, 0);
  Value stride = constant(b, step);
  if (!loop) {
    loop = scf::ParallelOp::create(b, begin, end, stride);
    matmul.op->moveBefore(loop.getBody()->getTerminator());
    return loop.getInductionVars().front();
  }
  loop.getLowerBoundMutable().append(begin);
  loop.getUpperBoundMutable().append(end);
  loop.getStepMutable().append(stride);
  return loop.getBody()->addArgument(b.getIndexType(), b.getLoc());
}

int64_t CPUTileMatmulsPass::getRowsInBlock(MemRefType lhs) const {
  if (lhs.isDynamicDim(1) || lhs.getDimSize(1) == 0)
    return rowMultiple;
  int64_t rowBytes = lhs.getDimSize(1) * lhs.getElementTypeBitWidth() / 8;
  return std::max<int64_t>(cacheBytes / rowBytes / rowMultiple, 1) *
         rowMultiple;
}

void CPUTileMatmulsPass::tile(const DotProducts &matmul) const {
  Value column = distributeColumns(matmul, columns);
  ImplicitLocOpBuilder b(matmul.op->getLoc(), matmul.op);
  Value numRows = b.createOrFold<memref::DimOp>(matmul.lhs, 0);
  Value numColumns = b.createOrFold<memref::DimOp>(matmul.rhs, 0);
  Span depth{b.getIndexAttr(0),
             memref::getMixedSize(b, b.getLoc(), matmul.rhs, 1)};
  Span columnBlock = getBlock(b, column, constant(b, columns), numColumns);

  Value rowStep =
      constant(b, getRowsInBlock(cast<MemRefType>(matmul.lhs.getType())));
  auto loop = scf::ForOp::create(b, constant(b, 0), numRows, rowStep);
  matmul.op->moveBefore(loop.getBody()->getTerminator());
  b.setInsertionPoint(matmul.op);
  Span rowBlock = getBlock(b, loop.getInductionVar(), rowStep, numRows);
  matmul.op->setOperands({slice(b, matmul.lhs, rowBlock, depth),
                          slice(b, matmul.rhs, columnBlock, depth),
                          slice(b, matmul.sums, rowBlock, columnBlock)});
}

void CPUTileMatmulsPass::runOnOperation() {
  if (columns == 0 || rowMultiple == 0) {
    emitError(getOperation()->getLoc())
        << "options 'columns' and 'row-multiple' must be positive";
    return signalPassFailure();
  }
  for (const DotProducts &matmul : findDotProducts(getOperation()))
    tile(matmul);
}
