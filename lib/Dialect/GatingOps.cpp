//===- GatingOps.cpp - Ops that choose experts ----------------------------===//

#include "OpChecker.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::moe;

//===----------------------------------------------------------------------===//
// TopKGatingOp
//===----------------------------------------------------------------------===//

static ShapeSignature::Conflict
findGroupConflict(int64_t numExperts, int64_t numGroups, GroupScore score) {
  if (numExperts % numGroups != 0)
    return llvm::formatv("expected 'groups' to divide E = {0}, but got {1}",
                         numExperts, numGroups);
  if (score == GroupScore::Top2 && numExperts == numGroups)
    return llvm::formatv("expected two experts in each group for 'top2', but "
                         "got {0} groups of one",
                         numGroups);
  return std::nullopt;
}

void TopKGatingOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Builder builder(op.getLogits().getContext());
  Extent tokens = Extent::tokens(), k = Extent::choices(), experts("E");
  signature.addAttribute("k", op.getK(), k);
  signature.addAttribute("groups", op.getGroups(), "groups");
  signature.addAttribute("topk_groups", op.getTopkGroups(), "topk_groups");
  Extent columns = k;
  if (int64_t shared = op.getSharedExperts()) {
    columns = Extent::choices("k+Es");
    signature.addAttribute("shared_experts", shared, "Es");
    signature.addAttribute(
        "k + shared_experts",
        int64_t(llvm::SaturatingAdd<uint64_t>(op.getK(), shared)), columns);
  }
  signature.addOperand("logits", op.getLogits(), {tokens, experts});
  signature.addOperand("bias", op.getBias(), {experts});
  signature.addOperand("given_ids", op.getGivenIds(), {tokens, k});
  signature.addResult("weights", builder.getF32Type(), {tokens, columns});
  signature.addResult("ids", builder.getI32Type(), {tokens, columns});

  signature.requireAtMost(k, experts);
  signature.requireAtMost("topk_groups", "groups");
  if (op.getGroups() > 1)
    signature.require({experts, "groups"},
                      [score = op.getGroupScore()](ArrayRef<int64_t> sizes) {
                        return findGroupConflict(sizes[0], sizes[1], score);
                      });
}

LogicalResult TopKGatingOp::verify() {
  OpChecker check(*this);
  check.leader("logits", getLogits());   // C1
  check.require(getSharedExperts() >= 0, // C2
                "expected 'shared_experts' to be at least 0, but got " +
                    Twine(getSharedExperts()));
  check.f32OrLikeLeader("weights", getWeights()); // C3
  check.integers("ids", getIds());                // C4
  check.floats("bias", getBias());                // C5
  check.integers("given_ids", getGivenIds());     // C7
  check.excludes({"given_ids", getGivenIds()}, {"bias", getBias()});
  check.excludes({"given_ids", getGivenIds()}, {"groups", getGroups() > 1});
  check.require(std::isfinite(getScale()), // C8
                "expected 'scale' to be finite");
  check.require(std::isfinite(getSharedWeight()),
                "expected 'shared_weight' to be finite");
  return check.finish();
}

void TopKGatingOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getWeights(), "weights");
  setName(getIds(), "ids");
}

//===----------------------------------------------------------------------===//
// MapExpertsOp
//===----------------------------------------------------------------------===//

void MapExpertsOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  signature.addOperand("ids", op.getIds(), Extent::tokens());
  signature.addOperand("expert_map", op.getExpertMap(), Extent("G"));
  signature.addResult("result", getElementTypeOrSelf(op.getExpertMap()),
                      Extent::tokens());
}

LogicalResult MapExpertsOp::verify() {
  OpChecker check(*this);
  check.integers("ids", getIds());              // C1
  check.integers("expert_map", getExpertMap()); // C2
  check.setLeader("expert_map", getExpertMap());
  check.likeLeader("result", getResult()); // C3
  return check.finish();
}

//===----------------------------------------------------------------------===//
// PackRoutingOp
//===----------------------------------------------------------------------===//

void PackRoutingOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Type i32 = IntegerType::get(op.getIds().getContext(), 32);
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addOperand("ids", op.getIds(), {tokens, k});
  signature.addOperand("weights", op.getWeights(), {tokens, k});
  signature.addResult("result", i32, {tokens, k});
}

LogicalResult PackRoutingOp::verify() {
  OpChecker check(*this);
  check.integers("ids", getIds());       // C1
  check.floats("weights", getWeights()); // C2
  check.i32("result", getResult());      // C3
  return check.finish();
}
