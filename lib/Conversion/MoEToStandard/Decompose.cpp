//===- Decompose.cpp - The definition of each moe op ----------------------===//

#include "Stages.h"
#include "moe/Conversion/MoEToStandard/Passes.h"
#include "moe/Dialect/MoEOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::moe {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "moe/Conversion/MoEToStandard/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

using Results = SmallVector<Value>;

static Results decompose(TensorBuilder &b, TopKGatingOp op) {
  Value scores = softmax(b, op.getLogits());
  Value ids =
      selectTopK(b, scores, op.getK(), getElementTypeOrSelf(op.getIds()));
  Value weights = gatherScores(b, scores, ids);
  if (op.getRenormalize())
    weights = renormalize(b, weights);
  return {b.convertElements(weights, getElementTypeOrSelf(op.getWeights())),
          ids};
}

static Results decompose(TensorBuilder &b, PermuteOp op) {
  OpFoldResult numExperts = b.getIndexAttr(op.getNumExperts());
  SlotOrder order = sortSlots(b, op.getIds(), numExperts);
  Value rows = gatherRows(b, flattenTokens(b, op.getInput()), order.tokens,
                          getElementTypeOrSelf(op.getRows()));
  Value ends = b.slice(order.bounds, {b.getIndexAttr(1)}, numExperts);
  // The copy gives the result a dense buffer of its own.
  Value offsets =
      linalg::CopyOp::create(b, ends, b.empty(numExperts, b.getI32Type()))
          .getResult(0);
  return {rows, offsets, order.positions};
}

static Results decompose(TensorBuilder &b, UnpermuteOp op) {
  return {gatherRows(b, op.getRows(), op.getPositions(),
                     getElementTypeOrSelf(op.getResult()))};
}

static Results decompose(TensorBuilder &b, CombineOp op) {
  Value sums = combineSlots(b, op.getSlots(), op.getWeights());
  return {b.convertElements(sums, getElementTypeOrSelf(op.getResult()))};
}

static Results decompose(TensorBuilder &b, GroupedGemmOp op) {
  Value bounds = getGroupBounds(b, op.getOffsets(), b.sizes(op.getInput())[0]);
  Value sums =
      project(b, op.getInput(), bounds, {op.getWeight(), op.getBias()});
  return {b.convertElements(sums, getElementTypeOrSelf(op.getResult()))};
}

static Results decompose(TensorBuilder &b, ActivationOp op) {
  return {activate(b, op.getInput(), op.getBody().front(),
                   getElementTypeOrSelf(op.getResult()))};
}

/// Only the activation and the result are rounded.
static Results decompose(TensorBuilder &b, DispatchFFNCombineOp op) {
  Type type = getElementTypeOrSelf(op.getInput());
  SlotOrder order = sortSlots(b, op.getIds(), b.sizes(op.getWGateUp())[0]);
  Value rows =
      gatherRows(b, flattenTokens(b, op.getInput()), order.tokens, type);
  rows = project(b, rows, order.bounds, {op.getWGateUp(), op.getBGateUp()});
  rows = activate(b, rows, op.getActivation().front(), type);
  rows = project(b, rows, order.bounds, {op.getWDown(), op.getBDown()});
  if (!op.getWeights())
    return {gatherRows(b, rows, order.positions, type)};
  Value sums = combineRows(b, rows, order.positions, op.getWeights());
  return {b.convertElements(sums, type)};
}

namespace {

template <typename OpTy>
struct Decomposition : OpRewritePattern<OpTy> {
  using OpRewritePattern<OpTy>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpTy op,
                                PatternRewriter &rewriter) const override {
    TensorBuilder b(op.getLoc(), rewriter);
    Results results = decompose(b, op);
    // The declared types may know more or fewer sizes than the operands tell.
    for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
      result = b.createOrFold<tensor::CastOp>(type, result);
    rewriter.replaceOp(op, results);
    return success();
  }
};

struct DecomposePass : moe::impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<Decomposition<ActivationOp>, Decomposition<CombineOp>,
                 Decomposition<DispatchFFNCombineOp>,
                 Decomposition<GroupedGemmOp>, Decomposition<PermuteOp>,
                 Decomposition<TopKGatingOp>, Decomposition<UnpermuteOp>>(
        &getContext());
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace
