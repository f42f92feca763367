//===- HoistQuantization.cpp - Codes travel in place of floats ------------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ParallelOps.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::moe {
#define GEN_PASS_DEF_HOISTQUANTIZATIONPASS
#include "moe/Transforms/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

/// Returns why `quantizer` cannot run on the sender of `floats`, or "".
static StringRef findObstacle(OpResult floats, const Quantizer &quantizer) {
  if (!floats.hasOneUse())
    return "something else needs the floats";
  if (cast<ShapedType>(floats.getType()).getRank() < 2)
    return "a row is one number";
  for (Value parameter : quantizer.getParameters()) {
    if (cast<ShapedType>(parameter.getType()).getRank() > 0)
      return "a parameter is not a scalar";
    auto argument = dyn_cast<BlockArgument>(parameter);
    if ((!argument && !matchPattern(parameter, m_Constant())) ||
        !DominanceInfo().dominates(parameter, floats.getOwner()))
      return "a parameter is not an argument or an earlier constant";
  }
  if (!quantizer.scales && !quantizer.format.isRowWise())
    return "a scale is computed from several rows";
  auto ragged = dyn_cast<AllToAllOp>(floats.getOwner());
  if (ragged && ragged.getRows() && quantizer.scales &&
      (quantizer.zeroPoints || quantizer.format.getElement() == Element::Int4))
    return "bytes of zeros, which fill the spare rows, would not stand for 0";
  return "";
}

/// Replaces `floats` by the results of `quantize`, which is its sender's, among
/// the tensors that travel. Returns those that arrive.
static SmallVector<Value> sendInstead(OpResult floats, QuantizeOp quantize) {
  Operation *old = floats.getOwner();
  unsigned position = floats.getResultNumber();
  unsigned count = quantize.getNumResults();
  int64_t rows = cast<ShapedType>(floats.getType()).getDimSize(0);
  auto splice = [&](auto &list, const auto &replacements) {
    list.insert(list.erase(list.begin() + position), replacements.begin(),
                replacements.end());
  };
  SmallVector<Value> inputs =
      old->getOperands().take_front(old->getNumResults());
  SmallVector<Type> types(old->getResultTypes());
  splice(inputs, quantize.getResults());
  splice(types, llvm::map_to_vector(quantize.getResults(), [&](Value sent) {
           return ShapedType::isDynamic(rows) ? Type(getTypeOfAnyRows(sent))
                                              : sent.getType();
         }));

  ImplicitLocOpBuilder b(old->getLoc(), old);
  Operation *created = nullptr;
  if (auto op = dyn_cast<AllToAllOp>(old))
    created =
        AllToAllOp::create(b, types, inputs, op.getSent(), op.getReceived(),
                           op.getRows(), op.getRank(), op.getRankGroup());
  else
    created = AllGatherOp::create(b, types, inputs, old->getAttrs());
  for (OpResult result : old->getResults()) {
    unsigned number = result.getResultNumber();
    if (number != position)
      result.replaceAllUsesWith(
          created->getResult(number < position ? number : number + count - 1));
  }
  return created->getResults().slice(position, count);
}

namespace {
struct HoistQuantizationPass final
    : moe::impl::HoistQuantizationPassBase<HoistQuantizationPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (isa<QuantizeOp, DispatchFFNCombineOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      Operation *sender = op->getOperand(0).getDefiningOp();
      if (!isa_and_present<AllGatherOp, AllToAllOp>(sender))
        continue;
      auto quantize = dyn_cast<QuantizeOp>(op);
      StringRef obstacle =
          quantize ? hoist(quantize) : hoist(cast<DispatchFFNCombineOp>(op));
      if (sender->use_empty())
        sender->erase();
      else if (remarks && !obstacle.empty())
        emitRemark(op->getLoc(), "floats travel, not codes: " + obstacle);
    }
  }

  // These return what stops them, or "".
  static StringRef hoist(QuantizeOp op);
  static StringRef hoist(DispatchFFNCombineOp op);
};
} // namespace

static SmallVector<Value> quantizeOnSender(Value received,
                                           const Quantizer &quantizer,
                                           IntegerAttr alignment = {}) {
  auto floats = cast<OpResult>(received);
  Operation *sender = floats.getOwner();
  ImplicitLocOpBuilder b(sender->getLoc(), sender);
  return sendInstead(
      floats,
      QuantizeOp::create(b, sender->getOperand(floats.getResultNumber()),
                         quantizer.getParameters(), /*offsets=*/Value(),
                         quantizer.format, alignment));
}

StringRef HoistQuantizationPass::hoist(QuantizeOp op) {
  if (op.getOffsets())
    return "the rows are in groups";
  StringRef obstacle =
      findObstacle(cast<OpResult>(op.getInput()), op.getQuantizer());
  if (!obstacle.empty())
    return obstacle;
  SmallVector<Value> results =
      quantizeOnSender(op.getInput(), op.getQuantizer(), op.getAlignmentAttr());
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (op.getSwizzled())
    results[1] = SwizzleScalesOp::create(b, results[1]);
  for (auto [result, type] : llvm::zip_equal(results, op.getResultTypes()))
    result = b.createOrFold<tensor::CastOp>(type, result);
  op->replaceAllUsesWith(results);
  op.erase();
  return "";
}

StringRef HoistQuantizationPass::hoist(DispatchFFNCombineOp op) {
  Quantizer quantizer = op.getInputQuantizer();
  if (!quantizer.format)
    return "";
  if (op.getActivationType() != getElementTypeOrSelf(op.getResult()))
    return "the input and the result differ in type";
  StringRef obstacle = findObstacle(cast<OpResult>(op.getInput()), quantizer);
  if (!obstacle.empty())
    return obstacle;
  SmallVector<Value> results = quantizeOnSender(op.getInput(), quantizer);
  op.getInputMutable().assign(results.front());
  llvm::append_range(results, quantizer.getParameters());
  op.getInputParametersMutable().assign(ArrayRef(results).drop_front());
  return "";
}
