//===- WidenRows.cpp - f32 inputs for 16-bit GEMMs ------------------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUWIDENROWSPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;

/// Returns the op that computes `matrix` and nothing else, if it does not read
/// its output and so can write another.
static linalg::GenericOp getElementwiseProducer(Value matrix) {
  auto producer = matrix.getDefiningOp<linalg::GenericOp>();
  if (!producer || producer.getNumResults() != 1 ||
      !producer.isAllParallelLoops() || !producer.hasPureTensorSemantics() ||
      !producer.getRegionOutputArgs().front().use_empty())
    return nullptr;
  return producer;
}

/// Returns the f32 values of `matrix`. Its producer is cloned rather than
/// changed, and left for the canonicalizer to erase.
static Value widen(IRRewriter &rewriter, Location loc, Value matrix) {
  Type f32 = rewriter.getF32Type();
  Value init = tensor::EmptyOp::create(
      rewriter, loc, tensor::getMixedSizes(rewriter, loc, matrix), f32);
  linalg::GenericOp producer = getElementwiseProducer(matrix);
  if (!producer)
    return linalg::CopyOp::create(rewriter, loc, matrix, init).getResult(0);

  auto wide = cast<linalg::GenericOp>(rewriter.clone(*producer));
  wide.getOutputsMutable().assign(init);
  wide.getResult(0).setType(init.getType());
  wide.getBody()->getArguments().back().setType(f32);
  Operation *yield = wide.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  yield->setOperand(
      0, arith::ExtFOp::create(rewriter, loc, f32, yield->getOperand(0)));
  return wide.getResult(0);
}

/// `widened` maps each matrix to its f32 values, which matmuls can share.
static void widenRows(IRRewriter &rewriter, linalg::MatmulOp matmul,
                      DenseMap<Value, Value> &widened) {
  Value lhs = matmul.getInputs()[0];
  auto slice = lhs.getDefiningOp<tensor::ExtractSliceOp>();
  Value matrix = slice ? slice.getSource() : lhs;
  if (!matmul.hasPureTensorSemantics() ||
      matrix.getParentRegion()->getParentOfType<LoopLikeOpInterface>() ||
      !isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(matrix)) ||
      !getElementTypeOrSelf(matmul.getOutputs()[0]).isF32())
    return;

  Value &wide = widened[matrix];
  if (!wide) {
    rewriter.setInsertionPointAfterValue(matrix);
    wide = widen(rewriter, matmul.getLoc(), matrix);
  }
  rewriter.setInsertionPoint(matmul);
  lhs = wide;
  if (slice)
    lhs = tensor::ExtractSliceOp::create(
        rewriter, slice.getLoc(), slice.getType().clone(rewriter.getF32Type()),
        wide, slice.getMixedOffsets(), slice.getMixedSizes(),
        slice.getMixedStrides());
  rewriter.replaceOpWithNewOp<linalg::MatmulOp>(
      matmul, matmul.getResultTypes(), ValueRange{lhs, matmul.getInputs()[1]},
      matmul.getOutputs(), matmul->getAttrs());
}

namespace {

struct CPUWidenRowsPass : moe::impl::CPUWidenRowsPassBase<CPUWidenRowsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    DenseMap<Value, Value> widened;
    getOperation()->walk(
        [&](linalg::MatmulOp matmul) { widenRows(rewriter, matmul, widened); });
  }
};

} // namespace
