//===- FuseQuantization.cpp - Fusions of quantize and dequantize ----------===//

#include "FuseQuantization.h"

#include "moe/Dialect/ShapeSignature.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;

using Outcome = std::optional<NearMiss>;

template <typename OpTy>
static OpTy getProducer(Value value) {
  return value ? skipCasts(value).getDefiningOp<OpTy>() : nullptr;
}

/// Rewrites erase ops, which a walk must not see happen.
template <typename OpTy>
static SmallVector<OpTy> collect(Operation *root) {
  SmallVector<OpTy> ops;
  root->walk([&](OpTy op) { ops.push_back(op); });
  return ops;
}

static int64_t getRank(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

static bool isScalar(Value tensor) { return getRank(tensor) == 0; }

/// Returns a use of a result of `op` by an op that `isExpected` refuses.
static OpOperand *findOtherUse(Operation *op,
                               function_ref<bool(OpOperand &)> isExpected) {
  for (Value result : op->getResults())
    for (OpOperand *use : getUsesThroughCasts(result))
      if (!isExpected(*use))
        return use;
  return nullptr;
}

static void eraseIfUnused(Operation *op) {
  if (!findOtherUse(op, [](OpOperand &) { return false; }))
    eraseWithCasts(op);
}

/// Replaces the uses of `result`, whose type may know more or fewer sizes.
static void replace(OpBuilder &builder, Value result, Value value) {
  result.replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
      result.getLoc(), result.getType(), value));
}

/// Applies `update`, by which `op` stops using `producer`, unless the shapes
/// would then disagree.
template <typename OpTy, typename UpdateFn>
static Outcome bypass(OpTy op, Operation *producer, UpdateFn update) {
  OwningOpRef<OpTy> trial = op.clone();
  update(*trial);
  if (ShapeSignature::Conflict conflict = ShapeSignature(*trial).findConflict())
    return NearMiss("the fused op " + *conflict, producer->getLoc());
  trial = nullptr;
  update(op);
  eraseIfUnused(producer);
  return std::nullopt;
}

bool moe::isSameTensor(const Quantized &lhs, const Quantized &rhs) {
  auto isSame = [](Value x, Value y) { return skipCasts(x) == skipCasts(y); };
  return lhs.format == rhs.format && isSame(lhs.codes, rhs.codes) &&
         llvm::equal(lhs.getParameters(), rhs.getParameters(), isSame);
}

void QuantizationFuser::report(Operation *user, StringRef producer,
                               const Outcome &miss) const {
  if (remarks && miss)
    miss->remark(user->getLoc(), "the " + producer + " is not fused");
  else if (remarks)
    emitRemark(user->getLoc())
        << "fused " << producer << " into '" << user->getName() << "'";
}

//===----------------------------------------------------------------------===//
// Swizzles
//===----------------------------------------------------------------------===//

static Outcome findObstacle(QuantizeOp quantize, SwizzleScalesOp swizzle) {
  if (quantize.getSwizzled())
    return NearMiss("the scales are swizzled already", swizzle.getLoc());
  if (quantize.getFormat().getZeroPoint())
    return NearMiss("the format has zero points", quantize.getLoc());
  for (OpOperand *use : getUsesThroughCasts(quantize.getQuantized().scales))
    if (use->getOwner() != swizzle)
      return NearMiss::blameUser(*use, "the scales");
  if (swizzle.getScales().getType() !=
      ShapeSignature(quantize).getRefinedTypes().back())
    return NearMiss("the sizes of the scales have not been inferred",
                    swizzle.getLoc());
  return std::nullopt;
}

void QuantizationFuser::fuseSwizzles() {
  for (SwizzleScalesOp swizzle : collect<SwizzleScalesOp>(root)) {
    auto quantize = getProducer<QuantizeOp>(swizzle.getScales());
    if (!quantize || skipCasts(swizzle.getScales()) == quantize.getCodes())
      continue;
    Outcome miss = findObstacle(quantize, swizzle);
    report(quantize, "swizzle_scales", miss);
    if (miss)
      continue;

    OpBuilder builder(quantize);
    auto swizzled =
        QuantizeOp::create(builder, quantize.getLoc(), quantize.getInput(),
                           quantize.getParameters(), quantize.getOffsets(),
                           quantize.getFormat(), quantize.getAlignmentAttr(),
                           /*swizzled=*/true);
    replace(builder, swizzle, swizzled.getComputed()[0]);
    replace(builder, quantize.getCodes(), swizzled.getCodes());
    swizzle.erase();
    eraseWithCasts(quantize);
  }
}

//===----------------------------------------------------------------------===//
// Dequantizes
//===----------------------------------------------------------------------===//

static Outcome findObstacleToWeight(DequantizeOp weight, bool isTransposed) {
  if (isTransposed)
    return NearMiss("quantized weights cannot be 'transposed'",
                    weight.getLoc());
  if (weight.getOffsets())
    return NearMiss("it has offsets", weight.getLoc());
  return std::nullopt;
}

/// `offsets` are those of the user, and `weight` is its matrix's format.
static Outcome findObstacleToInput(DequantizeOp input, Value offsets,
                                   FormatAttr weight) {
  if (!weight)
    return NearMiss("the weight is not quantized", input.getLoc());
  if (!input.getFormat().suitsTokens())
    return NearMiss("a block has several rows, but not all", input.getLoc());
  if (input.getOffsets() &&
      (!offsets || skipCasts(offsets) != skipCasts(input.getOffsets())))
    return NearMiss("it has offsets of its own", input.getLoc());
  return std::nullopt;
}

void QuantizationFuser::fuseDequantizes(GroupedGemmOp gemm) {
  if (auto weight = getProducer<DequantizeOp>(gemm.getWeight())) {
    Outcome miss = findObstacleToWeight(weight, gemm.getTransposed());
    if (!miss)
      miss = bypass(gemm, weight, [&](GroupedGemmOp op) {
        op.getWeightMutable().assign(weight.getCodes());
        op.getWeightParametersMutable().assign(weight.getParameters());
        op.setWeightFormatAttr(weight.getFormat());
      });
    report(gemm, "dequantize of the weight", miss);
  }

  auto input = getProducer<DequantizeOp>(gemm.getInput());
  if (!input)
    return;
  Outcome miss =
      findObstacleToInput(input, gemm.getOffsets(), gemm.getWeightFormatAttr());
  if (!miss && !isF32Or(gemm.getBias(), gemm.getType().getElementType()))
    miss = NearMiss("the bias is narrower than the result", gemm.getLoc());
  if (!miss)
    miss = bypass(gemm, input, [&](GroupedGemmOp op) {
      op.getInputMutable().assign(input.getCodes());
      op.getInputParametersMutable().assign(input.getParameters());
      op.setInputFormatAttr(input.getFormat());
    });
  report(gemm, "dequantize of the input", miss);
}

static Outcome fuseGateUp(DispatchFFNCombineOp fused, DequantizeOp gate) {
  auto up = getProducer<DequantizeOp>(fused.getWUp());
  if (fused.getWUp() && (!up || up.getFormat() != gate.getFormat()))
    return NearMiss("gate and up differ in their formats",
                    fused.getWUp().getLoc());
  for (DequantizeOp weight : {gate, up ? up : gate})
    if (Outcome miss = findObstacleToWeight(weight, fused.getTransposed()))
      return miss;
  Outcome miss = bypass(fused, gate, [&](DispatchFFNCombineOp op) {
    op.getWGateUpMutable().assign(gate.getCodes());
    op.getWGateUpParametersMutable().assign(gate.getParameters());
    op.setWGateUpFormatAttr(gate.getFormat());
    if (!up)
      return;
    op.getWUpMutable().assign(up.getCodes());
    op.getWUpParametersMutable().assign(up.getParameters());
  });
  if (up && up != gate)
    eraseIfUnused(up);
  return miss;
}

/// The activation has the type of the input's floats, or else of the result.
static Outcome checkActivationType(DispatchFFNCombineOp fused, Value floats) {
  if (getElementTypeOrSelf(floats) == fused.getType().getElementType())
    return std::nullopt;
  return NearMiss("the floats and the result differ in their types",
                  floats.getLoc());
}

void QuantizationFuser::fuseDequantizes(DispatchFFNCombineOp fused) {
  if (auto gate = getProducer<DequantizeOp>(fused.getWGateUp()))
    report(fused, "dequantize of 'w_gate_up'", fuseGateUp(fused, gate));

  if (auto down = getProducer<DequantizeOp>(fused.getWDown())) {
    Outcome miss = findObstacleToWeight(down, fused.getTransposed());
    if (!miss)
      miss = bypass(fused, down, [&](DispatchFFNCombineOp op) {
        op.getWDownMutable().assign(down.getCodes());
        op.getWDownParametersMutable().assign(down.getParameters());
        op.setWDownFormatAttr(down.getFormat());
      });
    report(fused, "dequantize of 'w_down'", miss);
  }

  auto input = getProducer<DequantizeOp>(fused.getInput());
  if (!input || fused.getInputFormat())
    return;
  Outcome miss = findObstacleToInput(input, /*offsets=*/nullptr,
                                     fused.getWGateUpFormatAttr());
  if (!miss)
    miss = checkActivationType(fused, input);
  if (!miss)
    miss = bypass(fused, input, [&](DispatchFFNCombineOp op) {
      op.getInputMutable().assign(input.getCodes());
      op.getInputParametersMutable().assign(input.getParameters());
      op.setInputFormatAttr(input.getFormat());
    });
  report(fused, "dequantize of the input", miss);
}

void QuantizationFuser::fuseDequantizesIntoGemms() {
  for (GroupedGemmOp gemm : collect<GroupedGemmOp>(root))
    fuseDequantizes(gemm);
}

void QuantizationFuser::fuseDequantizesIntoLayers() {
  for (DispatchFFNCombineOp fused : collect<DispatchFFNCombineOp>(root))
    fuseDequantizes(fused);
}

//===----------------------------------------------------------------------===//
// Quantizes
//===----------------------------------------------------------------------===//

Outcome moe::findObstacleToFusing(QuantizeOp quantize,
                                  const Quantized &operand) {
  Location loc = quantize.getLoc();
  if (!isSameTensor(quantize.getQuantized(), operand))
    return NearMiss("the codes are read with another format or other "
                    "parameters than they were made with",
                    loc);
  if (quantize.getAlignment() || quantize.getSwizzled())
    return NearMiss("the quantize pads or swizzles", loc);
  Quantizer given = quantize.getQuantizer();
  for (Value parameter : {given.scales, given.zeroPoints})
    if (parameter && (!given.format.isPerTensor() || getRank(parameter) > 1))
      return NearMiss("the quantize is given scales other than a scalar or [E]",
                      loc);
  return std::nullopt;
}

static Outcome fuseInput(DispatchFFNCombineOp fused, QuantizeOp quantize) {
  if (Outcome miss = findObstacleToFusing(quantize, fused.getQuantizedInput()))
    return miss;
  if (quantize.getOffsets() ||
      !llvm::all_of(quantize.getParameters(), isScalar))
    return NearMiss("it groups the tokens in its own way", quantize.getLoc());
  if (Outcome miss = checkActivationType(fused, quantize.getInput()))
    return miss;
  auto isFused = [&](OpOperand &use) { return use.getOwner() == fused; };
  if (OpOperand *use = findOtherUse(quantize, isFused))
    return NearMiss::blameUser(*use, "its results");
  // Fusing across blocks could move work into a loop.
  if (quantize->getBlock() != fused->getBlock())
    return NearMiss("it is in another block", quantize.getLoc());
  return bypass(fused, quantize, [&](DispatchFFNCombineOp op) {
    op.getInputMutable().assign(quantize.getInput());
    op.getInputParametersMutable().assign(quantize.getParameters());
  });
}

void QuantizationFuser::fuseInputQuantizes() {
  for (DispatchFFNCombineOp fused : collect<DispatchFFNCombineOp>(root)) {
    auto quantize = getProducer<QuantizeOp>(fused.getInput());
    if (quantize && holdsCodes(fused.getInput()))
      report(fused, "quantize", fuseInput(fused, quantize));
  }
}

static Outcome findObstacle(QuantizeOp quantize, PermuteOp permute) {
  Location loc = quantize.getLoc();
  Quantizer given = quantize.getQuantizer();
  if (!given.format.isRowWise() || given.scales || quantize.getOffsets() ||
      !llvm::all_of(quantize.getParameters(), isScalar))
    return NearMiss("its scales are not computed from each token alone", loc);
  if (quantize.getSwizzled())
    return NearMiss("its scales are swizzled", loc);
  if (permute.getWeights())
    return NearMiss("the permute has weights", permute.getLoc());
  RankedTensorType rows = quantize.getInput().getType();
  if (rows !=
      ShapeSignature(permute).getRefinedTypes()[permute->getNumOperands()])
    return NearMiss("the sizes of the rows have not been inferred", loc);
  if (given.globalScale &&
      !DominanceInfo().properlyDominates(given.globalScale, permute))
    return NearMiss("its global scale comes after the permute",
                    given.globalScale.getLoc());
  for (OpOperand *use : getUsesThroughCasts(permute.getRows()))
    if (use->getOwner() != quantize)
      return NearMiss::blameUser(*use, "the permuted rows");
  // A row without a slot gets other bits, which still stand for zeros.
  auto readsValues = [&](OpOperand &use) {
    return TypeSwitch<Operation *, bool>(use.getOwner())
        .Case([&](GroupedGemmOp op) {
          return isSameTensor(op.getQuantizedInput(), quantize.getQuantized());
        })
        .Case([&](DequantizeOp op) {
          return isSameTensor(op.getQuantized(), quantize.getQuantized());
        })
        .Default(false);
  };
  if (OpOperand *use = findOtherUse(quantize, readsValues))
    return NearMiss::blameUser(*use, "the codes or scales");
  return std::nullopt;
}

/// Permutes each result of `quantize`, applied to the tokens.
static void hoist(QuantizeOp quantize, PermuteOp permute) {
  OpBuilder builder(permute);
  auto early = QuantizeOp::create(
      builder, quantize.getLoc(), permute.getInput(), quantize.getParameters(),
      /*offsets=*/Value(), quantize.getFormat(), quantize.getAlignmentAttr());
  for (auto [result, tokens] :
       llvm::zip_equal(quantize.getResults(), early.getResults())) {
    auto moved = PermuteOp::create(
        builder, permute.getLoc(), tokens, permute.getIds(),
        permute.getExpertMap(), /*weights=*/Value(), permute.getNumExperts(),
        permute.getCapacityAttr(), permute.getOrder(), permute.getPadded());
    replace(builder, result, moved.getRows());
    if (tokens != early.getCodes())
      continue;
    replace(builder, permute.getOffsets(), moved.getOffsets());
    replace(builder, permute.getPositions(), moved.getPositions());
  }
  quantize.erase();
  eraseWithCasts(permute);
}

void QuantizationFuser::hoistQuantizes() {
  for (QuantizeOp quantize : collect<QuantizeOp>(root)) {
    auto permute = getProducer<PermuteOp>(quantize.getInput());
    if (!permute)
      continue;
    Outcome miss = findObstacle(quantize, permute);
    if (remarks && miss)
      miss->remark(quantize.getLoc(), "the quantize stays after the permute");
    else if (remarks)
      emitRemark(quantize.getLoc(), "moved quantize ahead of 'moe.permute'");
    if (!miss)
      hoist(quantize, permute);
  }
}
