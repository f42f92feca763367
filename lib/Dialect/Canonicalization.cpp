//===- Canonicalization.cpp - Canonical forms of the moe ops --------------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;

/// The operands of `op` that hold a bias.
static SmallVector<MutableOperandRange, 3> getBiases(Operation *op) {
  if (auto gating = dyn_cast<TopKGatingOp>(op))
    return {gating.getBiasMutable()};
  if (auto gemm = dyn_cast<GroupedGemmOp>(op))
    return {gemm.getBiasMutable()};
  if (auto fused = dyn_cast<DispatchFFNCombineOp>(op))
    return {fused.getBGateUpMutable(), fused.getBDownMutable(),
            fused.getBUpMutable()};
  return {};
}

/// Whether the op widens `operand` itself, and would take it as `narrowType`.
static bool acceptsNarrower(OpOperand &operand, Type narrowType) {
  Operation *op = operand.getOwner();
  if (isa<IntegerType>(narrowType)) {
    // The result of map_experts has the type of its table.
    auto map = dyn_cast<MapExpertsOp>(op);
    return narrowType.isSignlessInteger(32) &&
           (!map || &operand == &map.getIdsMutable());
  }
  if (!isa<BFloat16Type, Float16Type>(narrowType))
    return false;

  auto holdsOperand = [&](const MutableOperandRange &range) {
    return !range.empty() && &range[0] == &operand;
  };
  bool isLikeInput = narrowType == getElementTypeOrSelf(op->getOperand(0));
  bool isBias = llvm::any_of(getBiases(op), holdsOperand);
  return TypeSwitch<Operation *, bool>(op)
      .Case<TopKGatingOp, PackRoutingOp>([](auto) { return true; })
      .Case([&](PermuteOp permute) {
        return holdsOperand(permute.getWeightsMutable());
      })
      .Case<CombineOp, DispatchFFNCombineOp>([&](auto sum) {
        bool isLikeResult = narrowType == sum.getType().getElementType();
        return holdsOperand(sum.getWeightsMutable()) ||
               (isLikeInput && isBias) ||
               (isLikeResult && holdsOperand(sum.getAddendMutable()));
      })
      .Case([&](GroupedGemmOp gemm) {
        // A dense GEMM in f32 takes any input.
        if (&operand == &gemm.getInputMutable())
          return gemm.isDense();
        return isLikeInput && (isBias || &operand == &gemm.getWeightMutable());
      })
      .Default(false);
}

namespace {

using TensorOpPattern = OpInterfaceRewritePattern<ShapeSignatureOpInterface>;

/// Reads through a tensor.cast that only hides static sizes.
struct AbsorbCast final : TensorOpPattern {
  using TensorOpPattern::TensorOpPattern;

  LogicalResult matchAndRewrite(ShapeSignatureOpInterface op,
                                PatternRewriter &rewriter) const override {
    for (OpOperand &operand : op->getOpOperands()) {
      auto cast = operand.get().getDefiningOp<tensor::CastOp>();
      if (!tensor::canFoldIntoConsumerOp(cast))
        continue;
      rewriter.startOpModification(op);
      operand.set(cast.getSource());
      // Sizes that would clash at run time must not make the op invalid.
      if (!ShapeSignature(op).findConflict()) {
        rewriter.finalizeOpModification(op);
        return success();
      }
      operand.set(cast);
      rewriter.cancelOpModification(op);
    }
    return failure();
  }
};

/// Reads through an exact widening that the op would do itself.
struct AbsorbWidening final : TensorOpPattern {
  using TensorOpPattern::TensorOpPattern;

  LogicalResult matchAndRewrite(ShapeSignatureOpInterface op,
                                PatternRewriter &rewriter) const override {
    for (OpOperand &operand : op->getOpOperands()) {
      Operation *widening = operand.get().getDefiningOp();
      if (!isa_and_present<arith::ExtFOp, arith::ExtSIOp>(widening))
        continue;
      Value narrow = widening->getOperand(0);
      if (!acceptsNarrower(operand, getElementTypeOrSelf(narrow)))
        continue;
      rewriter.modifyOpInPlace(op, [&] { operand.set(narrow); });
      return success();
    }
    return failure();
  }
};

struct DropZeroBias final : TensorOpPattern {
  using TensorOpPattern::TensorOpPattern;

  LogicalResult matchAndRewrite(ShapeSignatureOpInterface op,
                                PatternRewriter &rewriter) const override {
    for (MutableOperandRange bias : getBiases(op)) {
      if (bias.empty() || !matchPattern(bias[0].get(), m_AnyZeroFloat()))
        continue;
      rewriter.modifyOpInPlace(op, [&] { bias.clear(); });
      return success();
    }
    return failure();
  }
};

/// Drops groups of experts that are all kept.
struct DropUnusedGroups final : OpRewritePattern<TopKGatingOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(TopKGatingOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getGroups() == 1 || op.getTopkGroups() != op.getGroups())
      return failure();
    rewriter.modifyOpInPlace(op, [&] {
      op.removeGroupsAttr();
      op.removeTopkGroupsAttr();
      op.removeGroupScoreAttr();
    });
    return success();
  }
};

/// Drops a capacity that no expert can exceed, and with it the order, which
/// only decides who is dropped.
struct DropUnusedCapacity final : OpRewritePattern<DispatchFFNCombineOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(DispatchFFNCombineOp op,
                                PatternRewriter &rewriter) const override {
    if (std::optional<int64_t> capacity = op.getCapacity()) {
      RankedTensorType ids = op.getIds().getType();
      if (!ids.hasStaticShape() || ids.getNumElements() > *capacity)
        return failure();
    } else if (op.getOrder() == RowOrder::TokenMajor) {
      return failure();
    }
    rewriter.modifyOpInPlace(op, [&] {
      op.removeCapacityAttr();
      op.removeOrderAttr();
    });
    return success();
  }
};

struct DropIdentityActivation final : OpRewritePattern<ActivationOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(ActivationOp op,
                                PatternRewriter &rewriter) const override {
    Block &body = op.getBody().front();
    if (op.getArity() != 1 ||
        body.getTerminator()->getOperand(0) != body.getArgument(0))
      return failure();
    rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                               op.getLoc(), op.getType(), op.getInput()));
    return success();
  }
};

/// Drops an alignment that pads nothing.
struct DropUnusedAlignment final : OpRewritePattern<QuantizeOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(QuantizeOp op,
                                PatternRewriter &rewriter) const override {
    std::optional<int64_t> alignment = op.getAlignment();
    int64_t width = op.getInput().getType().getShape().back();
    if (!alignment || ShapedType::isDynamic(width) || width % *alignment != 0)
      return failure();
    rewriter.modifyOpInPlace(op, [&] { op.removeAlignmentAttr(); });
    return success();
  }
};

struct CancelSwizzles final : OpRewritePattern<UnswizzleScalesOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(UnswizzleScalesOp op,
                                PatternRewriter &rewriter) const override {
    auto swizzle = op.getTiles().getDefiningOp<SwizzleScalesOp>();
    if (!swizzle || swizzle.getScales().getType() != op.getType())
      return failure();
    // Scales of other dynamic sizes may fill the same tiles.
    auto quantize = op.getCodes().getDefiningOp<QuantizeOp>();
    bool isSameTensor =
        quantize && quantize.getFormat() == op.getFormat() &&
        !quantize.getSwizzled() &&
        llvm::is_contained(quantize.getComputed(), swizzle.getScales());
    if (!isSameTensor && !op.getType().hasStaticShape())
      return failure();
    rewriter.replaceOp(op, swizzle.getScales());
    return success();
  }
};

struct DropEmptyOp final : TensorOpPattern {
  using TensorOpPattern::TensorOpPattern;

  LogicalResult matchAndRewrite(ShapeSignatureOpInterface op,
                                PatternRewriter &rewriter) const override {
    auto isEmpty = [](Type type) {
      auto tensor = cast<RankedTensorType>(type);
      return tensor.hasStaticShape() && tensor.getNumElements() == 0;
    };
    // The op stays while it has sizes to check at run time.
    if (!llvm::all_of(op->getResultTypes(), isEmpty) ||
        !ShapeSignature(op).getRuntimeChecks().empty())
      return failure();
    SmallVector<Value> results;
    for (Type type : op->getResultTypes())
      results.push_back(
          tensor::EmptyOp::create(rewriter, op.getLoc(), type, ValueRange()));
    rewriter.replaceOp(op, results);
    return success();
  }
};

} // namespace

void MoEDialect::getCanonicalizationPatterns(RewritePatternSet &results) const {
  results.add<AbsorbCast, AbsorbWidening, DropZeroBias, DropUnusedGroups,
              DropUnusedCapacity, DropIdentityActivation, DropUnusedAlignment,
              CancelSwizzles, DropEmptyOp>(getContext());
}
