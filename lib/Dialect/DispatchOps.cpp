//===- DispatchOps.cpp - Ops that sort slots by expert --------------------===//

#include "OpChecker.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

//===----------------------------------------------------------------------===//
// PermuteOp
//===----------------------------------------------------------------------===//

void PermuteOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Type i32 = IntegerType::get(op.getInput().getContext(), 32);
  Type elementType = getElementTypeOrSelf(op.getInput());
  Extent tokens = Extent::tokens(), k = Extent::choices(), experts("E");
  signature.addAttribute("num_experts", op.getNumExperts(), experts);
  if (std::optional<int64_t> capacity = op.getCapacity())
    signature.addAttribute("capacity", *capacity, "C");
  signature.addOperand("input", op.getInput(), {tokens, "H"});
  signature.addOperand("ids", op.getIds(), {tokens, k});
  signature.addOperand("expert_map", op.getExpertMap(), Extent("G"));
  signature.addOperand("weights", op.getWeights(), {tokens, k});
  if (op.getPadded()) {
    signature.addResult("rows", elementType, {experts, "C", "H"});
    signature.requireRowsFit(experts, "C");
  } else {
    signature.addResult("rows", elementType, {Extent::slots(), "H"});
  }
  signature.addResult("offsets", i32, {experts});
  signature.addResult("positions", i32, {tokens, k});
}

LogicalResult PermuteOp::verify() {
  OpChecker check(*this);
  bool isBytes = holdsCodes(getInput()) ||
                 isa<Float8E8M0FNUType>(getElementTypeOrSelf(getInput()));
  if (isBytes && !getWeights()) // C1
    check.setLeader("input", getInput());
  else
    check.leader("input", getInput());
  check.integers("ids", getIds());                                   // C2
  check.likeLeader("rows", getRows());                               // C4
  check.i32("offsets", getOffsets());                                // C5
  check.i32("positions", getPositions());                            // C6
  check.integers("expert_map", getExpertMap());                      // C7
  check.floats("weights", getWeights());                             // C8
  check.needs({"padded", getPadded()}, {"capacity", getCapacity()}); // C9
  return check.finish();
}

void PermuteOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getRows(), "rows");
  setName(getOffsets(), "offsets");
  setName(getPositions(), "positions");
}

//===----------------------------------------------------------------------===//
// UnpermuteOp
//===----------------------------------------------------------------------===//

void UnpermuteOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent tokens = Extent::tokens(), k = Extent::choices(), experts("E");
  auto type = dyn_cast<RankedTensorType>(op.getRows().getType());
  if (type && type.getRank() == 3) {
    signature.addOperand("rows", op.getRows(), {experts, "C", "H"});
    signature.requireRowsFit(experts, "C");
  } else {
    signature.addOperand("rows", op.getRows(), {Extent::rows(), "H"});
  }
  signature.addOperand("positions", op.getPositions(), {tokens, k});
  signature.addResult("result", getElementTypeOrSelf(op.getRows()),
                      {tokens, k, "H"});
}

LogicalResult UnpermuteOp::verify() {
  OpChecker check(*this);
  check.leader("rows", getRows());             // C1
  check.integers("positions", getPositions()); // C2
  check.likeLeader("result", getResult());     // C3
  return check.finish();
}

//===----------------------------------------------------------------------===//
// CombineOp
//===----------------------------------------------------------------------===//

void CombineOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addOperand("slots", op.getSlots(), {tokens, k, "H"});
  signature.addOperand("weights", op.getWeights(), {tokens, k});
  signature.addOperand("addend", op.getAddend(), {tokens, "H"});
  signature.addResult("result", getElementTypeOrSelf(op.getSlots()),
                      {tokens, "H"});
}

LogicalResult CombineOp::verify() {
  OpChecker check(*this);
  check.leader("slots", getSlots());            // C1
  check.floats("weights", getWeights());        // C2
  check.likeLeader("result", getResult());      // C3
  check.f32OrLikeLeader("addend", getAddend()); // C4
  return check.finish();
}

//===----------------------------------------------------------------------===//
// CountTokensOp
//===----------------------------------------------------------------------===//

void CountTokensOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Type i32 = IntegerType::get(op.getIds().getContext(), 32);
  signature.addAttribute("num_experts", op.getNumExperts(), "E");
  signature.addOperand("ids", op.getIds(),
                       {Extent::tokens(), Extent::choices()});
  signature.addOperand("expert_map", op.getExpertMap(), Extent("G"));
  signature.addResult("result", i32, Extent("E"));
}

LogicalResult CountTokensOp::verify() {
  OpChecker check(*this);
  check.integers("ids", getIds());              // C1
  check.integers("expert_map", getExpertMap()); // C2
  check.i32("result", getResult());             // C4
  return check.finish();
}

//===----------------------------------------------------------------------===//
// AlignBlocksOp
//===----------------------------------------------------------------------===//

void AlignBlocksOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Type i32 = IntegerType::get(op.getIds().getContext(), 32);
  signature.addAttribute("num_experts", op.getNumExperts(), "E");
  signature.addAttribute("block_size", op.getBlockSize(), "B");
  signature.addOperand("ids", op.getIds(),
                       {Extent::tokens(), Extent::choices()});
  signature.addOperand("expert_map", op.getExpertMap(), Extent("G"));

  // The attributes may not be verified yet.
  auto clamp = [](int64_t size) {
    return std::clamp<int64_t>(size, 1, ShapeSignature::maxWidth);
  };
  int64_t blockSize = clamp(op.getBlockSize());
  int64_t padding = clamp(op.getNumExperts()) * (blockSize - 1);
  signature.addResult("sorted_slots", i32, Extent::paddedSlots("P", padding));
  signature.addResult("block_experts", i32,
                      Extent::paddedSlots("ceil(P/B)", padding, blockSize));
  signature.addResult("padded_count", i32, Extent::one());
  signature.requireRowsFit("E", "B");
}

LogicalResult AlignBlocksOp::verify() {
  OpChecker check(*this);
  check.integers("ids", getIds());               // C1
  check.integers("expert_map", getExpertMap());  // C2
  check.i32("sorted_slots", getSortedSlots());   // C4
  check.i32("block_experts", getBlockExperts()); // C5
  check.i32("padded_count", getPaddedCount());   // C6
  return check.finish();
}

void AlignBlocksOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getSortedSlots(), "sorted_slots");
  setName(getBlockExperts(), "block_experts");
  setName(getPaddedCount(), "padded_count");
}
