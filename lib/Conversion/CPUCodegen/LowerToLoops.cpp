//===- LowerToLoops.cpp - From linalg to threaded loops -------------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPULOWERTOLOOPSPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

/// Returns how many of the outermost loops of `op` go to the thread pool.
static unsigned getNumThreadedLoops(linalg::LinalgOp op) {
  if (op.getNumLoops() == 0 || op->getParentOfType<scf::ParallelOp>() ||
      op->getParentOfType<scf::ForallOp>())
    return 0;
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators.pop_back();
  return llvm::find(iterators, utils::IteratorType::reduction) -
         iterators.begin();
}

/// Builds empty loops over the iteration space of `op`, leaves `b` in the
/// innermost, and returns the induction variables.
static SmallVector<Value> buildLoops(ImplicitLocOpBuilder &b,
                                     linalg::LinalgOp op) {
  SmallVector<Value> ends;
  for (Range range : op.createLoopRanges(b, b.getLoc()))
    ends.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);

  SmallVector<Value> indices;
  unsigned numThreaded = getNumThreadedLoops(op);
  if (numThreaded > 0) {
    auto loop =
        scf::ParallelOp::create(b, SmallVector<Value>(numThreaded, zero),
                                ArrayRef(ends).take_front(numThreaded),
                                SmallVector<Value>(numThreaded, one));
    llvm::append_range(indices, loop.getInductionVars());
    b.setInsertionPointToStart(loop.getBody());
  }
  for (Value end : ArrayRef(ends).drop_front(numThreaded)) {
    auto loop = scf::ForOp::create(b, zero, end, one);
    indices.push_back(loop.getInductionVar());
    b.setInsertionPointToStart(loop.getBody());
  }
  return indices;
}

/// Returns where `operand` is accessed in the iteration `indices`.
static SmallVector<Value> getSubscripts(ImplicitLocOpBuilder &b,
                                        linalg::LinalgOp op, OpOperand &operand,
                                        ValueRange indices) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  SmallVector<Value> subscripts;
  for (auto [position, subscript] : llvm::enumerate(map.getResults())) {
    if (auto loop = dyn_cast<AffineDimExpr>(subscript))
      subscripts.push_back(indices[loop.getPosition()]);
    else
      subscripts.push_back(
          affine::AffineApplyOp::create(b, map.getSubMap(position), indices));
  }
  return subscripts;
}

static Value loadElement(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                         OpOperand &operand, ValueRange indices) {
  if (op.isScalar(&operand))
    return operand.get();

  // LLVM cannot hoist such a load itself, as the stores might alias it.
  OpBuilder::InsertionGuard guard(b);
  AffineMap map = op.getMatchingIndexingMap(&operand);
  if (op.isDpsInput(&operand) && !indices.empty() &&
      map.isProjectedPermutation() && !map.isFunctionOfDim(indices.size() - 1))
    b.setInsertionPoint(b.getBlock()->getParentOp());
  return memref::LoadOp::create(b, operand.get(),
                                getSubscripts(b, op, operand, indices));
}

static void lowerToLoops(IRRewriter &rewriter, linalg::LinalgOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> indices = buildLoops(b, op);
  op->walk([&](linalg::IndexOp index) {
    rewriter.replaceOp(index, indices[index.getDim()]);
  });

  SmallVector<Value> elements;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    elements.push_back(loadElement(b, op, *operand, indices));
  Operation *yield = op.getBlock()->getTerminator();
  rewriter.inlineBlockBefore(op.getBlock(), b.getBlock(), b.getInsertionPoint(),
                             elements);
  for (auto [result, output] :
       llvm::zip_equal(yield->getOperands(), op.getDpsInitsMutable()))
    memref::StoreOp::create(b, result, output.get(),
                            getSubscripts(b, op, output, indices));
  rewriter.eraseOp(yield);
  rewriter.eraseOp(op);
}

namespace {

struct CPULowerToLoopsPass
    : moe::impl::CPULowerToLoopsPassBase<CPULowerToLoopsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // A strided memref.copy would call into MLIR's own runtime library.
    getOperation()->walk([&](memref::CopyOp copy) {
      if (!llvm::all_of(copy.getOperandTypes(), llvm::IsaPred<MemRefType>))
        return;
      rewriter.setInsertionPoint(copy);
      rewriter.replaceOpWithNewOp<linalg::CopyOp>(copy, copy.getSource(),
                                                  copy.getTarget());
    });
    getOperation()->walk([&](linalg::LinalgOp op) {
      if (op.hasPureBufferSemantics())
        lowerToLoops(rewriter, op);
    });
  }
};

} // namespace
