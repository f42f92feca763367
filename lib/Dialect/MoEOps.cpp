//===- MoEOps.cpp - Shapes, builders and value names of the moe ops -------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

#include "moe/Dialect/MoEInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "moe/Dialect/MoEOps.cpp.inc"

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

void TopKGatingOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Builder builder(op.getLogits().getContext());
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addAttribute("k", op.getK(), k);
  signature.addOperand("logits", op.getLogits(), {tokens, "E"});
  signature.addResult("weights", builder.getF32Type(), {tokens, k});
  signature.addResult("ids", builder.getI32Type(), {tokens, k});
  signature.requireAtMost(k, "E");
}

void PermuteOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Type i32 = IntegerType::get(op.getInput().getContext(), 32);
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addAttribute("num_experts", op.getNumExperts(), "E");
  signature.addOperand("input", op.getInput(), {tokens, "H"});
  signature.addOperand("ids", op.getIds(), {tokens, k});
  signature.addResult("rows", getElementTypeOrSelf(op.getInput()),
                      {Extent::slots(), "H"});
  signature.addResult("offsets", i32, {Extent("E")});
  signature.addResult("positions", i32, {tokens, k});
}

void UnpermuteOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addOperand("rows", op.getRows(), {Extent::rows(), "H"});
  signature.addOperand("positions", op.getPositions(), {tokens, k});
  signature.addResult("result", getElementTypeOrSelf(op.getRows()),
                      {tokens, k, "H"});
}

void CombineOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent tokens = Extent::tokens(), k = Extent::choices();
  signature.addOperand("slots", op.getSlots(), {tokens, k, "H"});
  signature.addOperand("weights", op.getWeights(), {tokens, k});
  signature.addResult("result", getElementTypeOrSelf(op.getSlots()),
                      {tokens, "H"});
}

void GroupedGemmOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent rows = Extent::rows(), experts("E");
  signature.addOperand("input", op.getInput(), {rows, "K"});
  signature.addOperand("weight", op.getWeight(), {experts, "N", "K"});
  signature.addOperand("offsets", op.getOffsets(), {experts});
  signature.addOperand("bias", op.getBias(), {experts, "N"});
  signature.addResult("result", getElementTypeOrSelf(op.getInput()),
                      {rows, "N"});
}

/// The width of the input of `activation`, which may not be verified yet.
static Extent getGateUpWidth(Region &activation) {
  return {"I", std::max(activation.getNumArguments(), 1U)};
}

void ActivationOp::describeShapes(Adaptor op, ShapeSignature &signature) {
  Extent tokens = Extent::tokens();
  signature.addOperand("input", op.getInput(),
                       {tokens, getGateUpWidth(op.getBody())});
  signature.addResult("result", getElementTypeOrSelf(op.getInput()),
                      {tokens, "I"});
}

void DispatchFFNCombineOp::describeShapes(Adaptor op,
                                          ShapeSignature &signature) {
  Extent tokens = Extent::tokens(), k = Extent::choices(), experts("E");
  Extent gateUp = getGateUpWidth(op.getActivation());
  signature.addOperand("input", op.getInput(), {tokens, "H"});
  signature.addOperand("ids", op.getIds(), {tokens, k});
  signature.addOperand("weights", op.getWeights(), {tokens, k});
  signature.addOperand("w_gate_up", op.getWGateUp(), {experts, gateUp, "H"});
  signature.addOperand("w_down", op.getWDown(), {experts, "Hout", "I"});
  signature.addOperand("b_gate_up", op.getBGateUp(), {experts, gateUp});
  signature.addOperand("b_down", op.getBDown(), {experts, "Hout"});
  Type elementType = getElementTypeOrSelf(op.getInput());
  if (op.getWeights())
    signature.addResult("result", elementType, {tokens, "Hout"});
  else
    signature.addResult("result", elementType, {tokens, k, "Hout"});
}

//===----------------------------------------------------------------------===//
// Builders
//===----------------------------------------------------------------------===//

/// Copies `activation` into the op being built, and replaces its result's type
/// by the inferred one. Operands that allow none are left to the verifier.
template <typename OpTy>
static void copyActivationAndInfer(OperationState &state, Region &activation) {
  IRMapping mapping;
  activation.cloneInto(state.regions.front().get(), mapping);
  SmallVector<Type, 1> types;
  if (succeeded(OpTy::inferReturnTypes(
          state.getContext(), /*location=*/std::nullopt, state.operands,
          state.attributes.getDictionary(state.getContext()),
          state.getRawProperties(), state.regions, types)))
    state.types.assign(types);
}

void ActivationOp::build(OpBuilder &, OperationState &state, Type resultType,
                         Value input) {
  state.addOperands(input);
  state.addTypes(resultType);
  state.addRegion();
}

void ActivationOp::build(OpBuilder &builder, OperationState &state, Value input,
                         Region &body) {
  build(builder, state, input.getType(), input);
  copyActivationAndInfer<ActivationOp>(state, body);
}

void DispatchFFNCombineOp::build(OpBuilder &, OperationState &state,
                                 Type resultType, Value input, Value ids,
                                 Value weights, Value wGateUp, Value wDown,
                                 Value bGateUp, Value bDown) {
  std::array operands = {input, ids, weights, wGateUp, wDown, bGateUp, bDown};
  auto &segments = state.getOrAddProperties<Properties>().operandSegmentSizes;
  for (auto [operand, segment] : llvm::zip_equal(operands, segments)) {
    segment = operand ? 1 : 0;
    if (operand)
      state.addOperands(operand);
  }
  state.addTypes(resultType);
  state.addRegion();
}

void DispatchFFNCombineOp::build(OpBuilder &builder, OperationState &state,
                                 Value input, Value ids, Value weights,
                                 Value wGateUp, Value wDown, Value bGateUp,
                                 Value bDown, Region &activation) {
  build(builder, state, input.getType(), input, ids, weights, wGateUp, wDown,
        bGateUp, bDown);
  copyActivationAndInfer<DispatchFFNCombineOp>(state, activation);
}

Value moe::inlineActivation(OpBuilder &builder, Region &activation,
                            ValueRange arguments) {
  Block &body = activation.front();
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  return mapping.lookup(body.getTerminator()->getOperand(0));
}

//===----------------------------------------------------------------------===//
// Value names
//===----------------------------------------------------------------------===//

void TopKGatingOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getWeights(), "weights");
  setName(getIds(), "ids");
}

void PermuteOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getRows(), "rows");
  setName(getOffsets(), "offsets");
  setName(getPositions(), "positions");
}

static void nameArguments(Region &activation, OpAsmSetValueNameFn setName) {
  if (activation.getNumArguments() == 1) {
    setName(activation.getArgument(0), "x");
  } else if (activation.getNumArguments() == 2) {
    setName(activation.getArgument(0), "gate");
    setName(activation.getArgument(1), "up");
  }
}

void ActivationOp::getAsmBlockArgumentNames(Region &region,
                                            OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void DispatchFFNCombineOp::getAsmBlockArgumentNames(
    Region &region, OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}
