//===- WidenRows.cpp - f32 inputs for 16-bit grouped GEMMs ----------------===//

#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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

static void widenRows(IRRewriter &rewriter, linalg::MatmulOp matmul) {
  auto loop = dyn_cast<scf::ForallOp>(matmul->getParentOp());
  auto slice = matmul.getInputs()[0].getDefiningOp<tensor::ExtractSliceOp>();
  if (!loop || !slice || !loop.isDefinedOutsideOfLoop(slice.getSource()) ||
      !isa<BFloat16Type, Float16Type>(slice.getType().getElementType()) ||
      !getElementTypeOrSelf(matmul.getOutputs()[0]).isF32())
    return;

  rewriter.setInsertionPoint(loop);
  Value rows = widen(rewriter, matmul.getLoc(), slice.getSource());
  rewriter.setInsertionPoint(matmul);
  Value lhs = tensor::ExtractSliceOp::create(
      rewriter, slice.getLoc(), slice.getType().clone(rewriter.getF32Type()),
      rows, slice.getMixedOffsets(), slice.getMixedSizes(),
      slice.getMixedStrides());
  rewriter.replaceOpWithNewOp<linalg::MatmulOp>(
      matmul, matmul.getResultTypes(), ValueRange{lhs, matmul.getInputs()[1]},
      matmul.getOutputs(), matmul->getAttrs());
}

namespace {

struct CPUWidenRowsPass : moe::impl::CPUWidenRowsPassBase<CPUWidenRowsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk(
        [&](linalg::MatmulOp matmul) { widenRows(rewriter, matmul); });
  }
};

} // namespace
