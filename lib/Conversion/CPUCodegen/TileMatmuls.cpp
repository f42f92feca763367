//===- TileMatmuls.cpp - Tasks and cache blocks of matmuls ----------------===//

#include "Matmul.h"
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
  int64_t getRowsInBlock(const Matmul &matmul) const;
  void tile(const Matmul &matmul) const;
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
static scf::ParallelOp getLoopToExtend(const Matmul &matmul) {
  auto loop = dyn_cast<scf::ParallelOp>(matmul.op->getParentOp());
  if (!loop || loop.getNumResults() != 0 ||
      cast<MemRefType>(matmul.rhs.getType())
          .isDynamicDim(matmul.getColumnAxis()))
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

/// Adds a last axis to `loop`, over the columns of `matmul` in steps of `step`,
/// and returns its induction variable.
static Value addColumnAxis(scf::ParallelOp loop, const Matmul &matmul,
                           int64_t step) {
  ImplicitLocOpBuilder b(matmul.op->getLoc(), loop);
  loop.getLowerBoundMutable().append(constant(b, 0));
  loop.getUpperBoundMutable().append(
      b.createOrFold<memref::DimOp>(matmul.rhs, matmul.getColumnAxis()));
  loop.getStepMutable().append(constant(b, step));
  return loop.getBody()->addArgument(b.getIndexType(), b.getLoc());
}

/// A kernel returns again and again to its rows of the left operand or, if the
/// weights are transposed, to those of the sums.
int64_t CPUTileMatmulsPass::getRowsInBlock(const Matmul &matmul) const {
  auto type = cast<MemRefType>(
      (matmul.transposed ? matmul.sums : matmul.lhs).getType());
  int64_t width = matmul.transposed ? transposedColumns : type.getDimSize(1);
  if (ShapedType::isDynamic(width) || width == 0)
    return rowMultiple;
  int64_t rowBytes = width * type.getElementTypeBitWidth() / 8;
  return std::max<int64_t>(cacheBytes / rowBytes / rowMultiple, 1) *
         rowMultiple;
}

void CPUTileMatmulsPass::tile(const Matmul &matmul) const {
  ImplicitLocOpBuilder b(matmul.op->getLoc(), matmul.op);
  int64_t columnsInTask = matmul.transposed ? transposedColumns : columns;
  scf::ParallelOp outerLoop = getLoopToExtend(matmul);
  Value zero = constant(b, 0);
  Value numRows = b.createOrFold<memref::DimOp>(matmul.lhs, 0);
  Value numColumns =
      b.createOrFold<memref::DimOp>(matmul.rhs, matmul.getColumnAxis());
  Value rowStep = constant(b, getRowsInBlock(matmul));
  Value columnStep = constant(b, columnsInTask);

  // The number of rows varies within an outer loop, so it cannot be an axis.
  Value column;
  Block *body = nullptr;
  if (outerLoop) {
    column = addColumnAxis(outerLoop, matmul, columnsInTask);
    body = scf::ForOp::create(b, zero, numRows, rowStep).getBody();
  } else {
    body = scf::ParallelOp::create(b, ValueRange{zero, zero},
                                   ValueRange{numColumns, numRows},
                                   ValueRange{columnStep, rowStep})
               .getBody();
    column = body->getArguments().front();
  }
  matmul.op->moveBefore(body->getTerminator());

  b.setInsertionPoint(matmul.op);
  Span columnBlock = getBlock(b, column, columnStep, numColumns);
  Span rowBlock = getBlock(b, body->getArguments().back(), rowStep, numRows);
  Span depth{b.getIndexAttr(0), memref::getMixedSize(b, b.getLoc(), matmul.rhs,
                                                     matmul.getDepthAxis())};
  matmul.op->setOperands({slice(b, matmul.lhs, rowBlock, depth),
                          matmul.transposed
                              ? slice(b, matmul.rhs, depth, columnBlock)
                              : slice(b, matmul.rhs, columnBlock, depth),
                          slice(b, matmul.sums, rowBlock, columnBlock)});
}

void CPUTileMatmulsPass::runOnOperation() {
  if (columns == 0 || transposedColumns == 0 || rowMultiple == 0) {
    emitError(getOperation()->getLoc())
        << "options 'columns', 'transposed-columns' and 'row-multiple' must be "
           "positive";
    return signalPassFailure();
  }
  for (const Matmul &matmul : findMatmuls(getOperation()))
    tile(matmul);
}
