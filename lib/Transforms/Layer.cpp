//===- Layer.cpp - The steps of an unfused layer --------------------------===//

#include "Layer.h"

#include "moe/Dialect/ShapeSignature.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

Value moe::skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  return value;
}

SmallVector<OpOperand *> moe::getUsesThroughCasts(Value value) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses()) {
    if (auto cast = dyn_cast<tensor::CastOp>(use.getOwner()))
      llvm::append_range(uses, getUsesThroughCasts(cast));
    else
      uses.push_back(&use);
  }
  return uses;
}

void moe::eraseWithCasts(Operation *op) {
  while (!op->use_empty())
    eraseWithCasts(*op->user_begin());
  op->erase();
}

static NearMiss blameUser(OpOperand &use, const Twine &what) {
  Operation *user = use.getOwner();
  return {"'" + user->getName().getStringRef() + "' also uses " + what,
          user->getLoc()};
}

SmallVector<Layer::NamedGemm, 3> Layer::getGemms() const {
  if (!up)
    return {{"the first GEMM", gate}, {"the second GEMM", down}};
  return {
      {"the gate GEMM", gate}, {"the up GEMM", up}, {"the down GEMM", down}};
}

SmallVector<Operation *> Layer::getSteps() const {
  SmallVector<Operation *> steps = {permute, gate,      up,     activation,
                                    down,    unpermute, combine};
  llvm::erase(steps, nullptr);
  // One GEMM may serve as both gate and up.
  steps.erase(llvm::unique(steps), steps.end());
  return steps;
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

template <typename OpTy>
std::optional<NearMiss> Layer::matchProducer(Value rows, const Twine &what,
                                             OpTy &producer) {
  Block *block = unpermute ? unpermute->getBlock() : down->getBlock();
  rows = skipCasts(rows);
  producer = rows.getDefiningOp<OpTy>();
  if (!producer)
    return NearMiss(what + " does not come from '" + OpTy::getOperationName() +
                        "'",
                    rows.getLoc());
  // Fusing across blocks could move work into a loop.
  if (producer->getBlock() != block)
    return NearMiss(what + " comes from another block", rows.getLoc());
  return std::nullopt;
}

/// Matches the activation and the GEMMs before `down`.
std::optional<NearMiss> Layer::matchExpert() {
  if (auto miss = matchProducer(down.getInput(), "the input of the second GEMM",
                                activation))
    return miss;
  if (auto miss = matchProducer(activation.getInput(),
                                "the input of the activation", gate))
    return miss;
  if (activation.getUp()) {
    if (auto miss =
            matchProducer(activation.getUp(), "the activation's 'up'", up))
      return miss;
    if (skipCasts(up.getInput()) != skipCasts(gate.getInput()))
      return NearMiss("the gate and up GEMMs have different inputs",
                      up.getLoc());
  }
  for (auto [name, gemm] : getGemms())
    if (gemm.getTransposed() != down.getTransposed())
      return NearMiss("only some of the GEMMs are 'transposed'", gemm.getLoc());
  return std::nullopt;
}

/// Matches the permute, and checks that every step follows its routing.
std::optional<NearMiss> Layer::matchRouting() {
  if (auto miss = matchProducer(
          gate.getInput(), "the input of " + getGemms().front().name, permute))
    return miss;

  auto checkWire = [](Value actual, Value expected,
                      const Twine &name) -> std::optional<NearMiss> {
    if (skipCasts(actual) == expected)
      return std::nullopt;
    return NearMiss(name + " are not those of the permute that made the rows",
                    skipCasts(actual).getLoc());
  };
  for (auto [name, gemm] : getGemms()) {
    if (gemm.isDense())
      return NearMiss(name + " has no offsets", gemm.getLoc());
    if (auto miss = checkWire(gemm.getOffsets(), permute.getOffsets(),
                              name + "'s offsets"))
      return miss;
    int64_t numExperts = gemm.getWeight().getType().getDimSize(0);
    if (ShapedType::isStatic(numExperts) &&
        numExperts != permute.getNumExperts())
      return NearMiss(
          "a GEMM and the permute differ in their number of experts",
          gemm.getLoc());
  }
  return checkWire(unpermute.getPositions(), permute.getPositions(),
                   "the positions");
}

std::optional<NearMiss> Layer::checkSharedExpert() {
  Type type = getElementTypeOrSelf(gate.getInput());
  for (auto [name, gemm] : getGemms()) {
    if (!gemm.isDense())
      return NearMiss(name + " has offsets, but the last has none",
                      gemm.getLoc());
    if (getElementTypeOrSelf(gemm.getType()) != type)
      return NearMiss(name + "'s result is wider than the input",
                      gemm.getLoc());
  }
  return std::nullopt;
}

std::optional<NearMiss> Layer::checkUsers() {
  SmallVector<std::pair<std::string, Value>> wires;
  if (permute)
    wires = {{"the permuted rows", permute.getRows()},
             {"the offsets", permute.getOffsets()},
             {"the positions", permute.getPositions()}};
  wires.emplace_back("the activation's result", activation);
  for (auto [name, gemm] : getGemms())
    if (unpermute || gemm != down)
      wires.emplace_back((name + "'s result").str(), gemm);

  // A step may use another's result only as matched: not as a matrix, say.
  SmallVector<OpOperand *> matched;
  for (OpOperand &operand : activation->getOpOperands())
    matched.push_back(&operand);
  for (auto [name, gemm] : getGemms()) {
    matched.push_back(&gemm.getInputMutable());
    if (!gemm.isDense())
      matched.push_back(&gemm.getOffsetsMutable()[0]);
  }
  if (unpermute)
    matched.append(
        {&unpermute.getRowsMutable(), &unpermute.getPositionsMutable()});

  for (const auto &[name, value] : wires)
    for (OpOperand *use : getUsesThroughCasts(value))
      if (!llvm::is_contained(matched, use))
        return blameUser(*use, name);
  return std::nullopt;
}

/// Adds the combine that follows, if there is one.
std::optional<NearMiss> Layer::matchCombine() {
  SmallVector<OpOperand *> uses = getUsesThroughCasts(unpermute);
  auto *found = llvm::find_if(uses, [](OpOperand *use) {
    auto user = dyn_cast<CombineOp>(use->getOwner());
    return user && use == &user.getSlotsMutable();
  });
  if (found == uses.end())
    return std::nullopt;

  auto candidate = cast<CombineOp>((*found)->getOwner());
  for (OpOperand *use : uses)
    if (use != *found)
      return blameUser(*use, "the slots");
  if (candidate->getBlock() != unpermute->getBlock())
    return NearMiss("it is in another block", candidate.getLoc());

  // The fused op has one set of weights, for the input or for the output.
  Value weights = candidate.getWeights();
  if (!permute.getWeights() && !weights)
    return NearMiss("neither it nor the permute has weights",
                    candidate.getLoc());
  if (permute.getWeights() && weights &&
      !matchPattern(skipCasts(weights), m_OneFloat()))
    return NearMiss("it has weights too", candidate.getLoc());
  combine = candidate;
  return std::nullopt;
}

std::optional<NearMiss> Layer::match() {
  if (unpermute)
    if (auto miss = matchProducer(unpermute.getRows(),
                                  "the input of the unpermute", down))
      return miss;
  if (auto miss = matchExpert())
    return miss;
  if (auto miss = unpermute ? matchRouting() : checkSharedExpert())
    return miss;
  if (auto miss = checkUsers())
    return miss;
  if (!unpermute)
    return std::nullopt;

  combineMiss = matchCombine();
  if (combine || !permute.getWeights())
    return std::nullopt;
  StringRef problem = "the permute has weights, so a combine must fuse too";
  if (!combineMiss)
    return NearMiss(problem + ", but there is none", permute.getLoc());
  return NearMiss(problem + ", but " + combineMiss->reason,
                  combineMiss->culprit);
}

//===----------------------------------------------------------------------===//
// Replacement
//===----------------------------------------------------------------------===//

DispatchFFNCombineOp Layer::createFusedOp(OpBuilder &builder, Location loc,
                                          Type resultType) {
  auto fused = DispatchFFNCombineOp::create(
      builder, loc, resultType, permute ? permute.getInput() : gate.getInput(),
      /*ids=*/Value(), /*weights=*/Value(), gate.getWeight(), down.getWeight(),
      gate.getBias(), down.getBias());
  IRMapping mapping;
  activation.getBody().cloneInto(&fused.getActivation(), mapping);
  fused.setInterleaved(activation.getInterleaved());
  fused.setTransposed(down.getTransposed());

  auto give = [](MutableOperandRange operand, Value value) {
    if (value)
      operand.assign(value);
  };
  if (up) {
    give(fused.getWUpMutable(), up.getWeight());
    give(fused.getBUpMutable(), up.getBias());
  }
  if (permute) {
    give(fused.getIdsMutable(), permute.getIds());
    give(fused.getExpertMapMutable(), permute.getExpertMap());
    fused.setCapacityAttr(permute.getCapacityAttr());
    fused.setOrderAttr(permute.getOrderAttr());
    fused.setWeightOnInput(permute.getWeights() != nullptr);
  }
  if (combine) {
    give(fused.getWeightsMutable(), fused.getWeightOnInput()
                                        ? permute.getWeights()
                                        : combine.getWeights());
    give(fused.getAddendMutable(), combine.getAddend());
  }
  return fused;
}

std::optional<NearMiss> Layer::fuse() {
  SmallVector<Operation *> steps = getSteps();
  Operation *last = steps.back();
  OpBuilder builder(last);
  Location loc = builder.getFusedLoc(
      llvm::map_to_vector(steps, [](Operation *op) { return op->getLoc(); }));
  DispatchFFNCombineOp fused =
      createFusedOp(builder, loc, last->getResult(0).getType());
  if (ShapeSignature::Conflict conflict =
          ShapeSignature(fused).findConflict()) {
    fused.erase();
    return NearMiss("the fused op " + *conflict, last->getLoc());
  }

  last->replaceAllUsesWith(fused);
  for (Operation *step : llvm::reverse(steps))
    eraseWithCasts(step);
  return std::nullopt;
}
