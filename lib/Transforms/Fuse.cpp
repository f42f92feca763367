//===- Fuse.cpp - Fuses a layer into one op -------------------------------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::moe {
#define GEN_PASS_DEF_FUSEPASS
#include "moe/Transforms/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

static Value skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  return value;
}

/// The uses of `value` and of its casts, other than by those casts.
static SmallVector<OpOperand *> getUsesThroughCasts(Value value) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses()) {
    if (auto cast = dyn_cast<tensor::CastOp>(use.getOwner()))
      llvm::append_range(uses, getUsesThroughCasts(cast));
    else
      uses.push_back(&use);
  }
  return uses;
}

/// Erases `op`, whose results are used by nothing but casts, and those casts.
static void eraseWithCasts(Operation *op) {
  while (!op->use_empty())
    eraseWithCasts(*op->user_begin());
  op->erase();
}

namespace {

/// Why ops were not fused, and the place that is to blame.
struct NearMiss {
  std::string reason;
  Location culprit;
};

/// The steps of an unfused layer, which are matched from the last to the first.
class Layer {
public:
  explicit Layer(UnpermuteOp unpermute) : unpermute(unpermute) {}

  std::optional<NearMiss> match();
  /// Adds the combine that follows, if there is one.
  std::optional<NearMiss> matchCombine();
  /// Replaces the matched steps, unless casts hid sizes that disagree.
  std::optional<NearMiss> fuse();

  bool hasCombine() const { return combine != nullptr; }

private:
  template <typename OpTy>
  std::optional<NearMiss> matchProducer(Value rows, StringRef consumer,
                                        OpTy &producer) const;
  std::optional<NearMiss> checkRouting();
  std::optional<NearMiss> checkUsers();

  PermuteOp permute;
  GroupedGemmOp gateUp;
  ActivationOp activation;
  GroupedGemmOp down;
  UnpermuteOp unpermute;
  CombineOp combine;
};

} // namespace

template <typename OpTy>
std::optional<NearMiss> Layer::matchProducer(Value rows, StringRef consumer,
                                             OpTy &producer) const {
  rows = skipCasts(rows);
  producer = rows.getDefiningOp<OpTy>();
  if (!producer)
    return NearMiss{("the input of " + consumer + " does not come from '" +
                     OpTy::getOperationName() + "'")
                        .str(),
                    rows.getLoc()};
  // Fusing across blocks could move work into a loop.
  if (producer->getBlock() != unpermute->getBlock())
    return NearMiss{
        ("the input of " + consumer + " comes from another block").str(),
        rows.getLoc()};
  return std::nullopt;
}

std::optional<NearMiss> Layer::checkRouting() {
  std::tuple<Value, Value, StringRef> wires[] = {
      {gateUp.getOffsets(), permute.getOffsets(), "the first GEMM's offsets"},
      {down.getOffsets(), permute.getOffsets(), "the second GEMM's offsets"},
      {unpermute.getPositions(), permute.getPositions(), "the positions"}};
  for (auto [actual, expected, name] : wires)
    if (skipCasts(actual) != expected)
      return NearMiss{
          (name + " are not those of the permute that made the rows").str(),
          skipCasts(actual).getLoc()};

  for (GroupedGemmOp gemm : {gateUp, down}) {
    int64_t numExperts = gemm.getWeight().getType().getDimSize(0);
    if (ShapedType::isStatic(numExperts) &&
        numExperts != permute.getNumExperts())
      return NearMiss{
          "a GEMM and the permute differ in their number of experts",
          gemm.getLoc()};
  }
  return std::nullopt;
}

std::optional<NearMiss> Layer::checkUsers() {
  struct Wire {
    StringRef name;
    Value value;
    SmallVector<OpOperand *, 2> uses;
  };
  Wire wires[] = {
      {"the permuted rows", permute.getRows(), {&gateUp.getInputMutable()}},
      {"the offsets",
       permute.getOffsets(),
       {&gateUp.getOffsetsMutable()[0], &down.getOffsetsMutable()[0]}},
      {"the positions",
       permute.getPositions(),
       {&unpermute.getPositionsMutable()}},
      {"the first GEMM's result", gateUp, {&activation.getInputMutable()}},
      {"the activation's result", activation, {&down.getInputMutable()}},
      {"the second GEMM's result", down, {&unpermute.getRowsMutable()}}};
  for (const Wire &wire : wires)
    for (OpOperand *use : getUsesThroughCasts(wire.value))
      if (!llvm::is_contained(wire.uses, use))
        return NearMiss{("'" + use->getOwner()->getName().getStringRef() +
                         "' also uses " + wire.name)
                            .str(),
                        use->getOwner()->getLoc()};
  return std::nullopt;
}

std::optional<NearMiss> Layer::match() {
  if (auto miss = matchProducer(unpermute.getRows(), "the unpermute", down))
    return miss;
  if (auto miss = matchProducer(down.getInput(), "the second GEMM", activation))
    return miss;
  if (auto miss =
          matchProducer(activation.getInput(), "the activation", gateUp))
    return miss;
  if (auto miss = matchProducer(gateUp.getInput(), "the first GEMM", permute))
    return miss;
  if (permute.getExpertMap() || permute.getWeights() || permute.getCapacity() ||
      gateUp.isDense() || gateUp.getTransposed() || down.isDense() ||
      down.getTransposed() || activation.getUp() || activation.getInterleaved())
    return NearMiss{"an op has an option that fusion does not carry over",
                    unpermute.getLoc()};
  if (auto miss = checkRouting())
    return miss;
  return checkUsers();
}

std::optional<NearMiss> Layer::matchCombine() {
  SmallVector<OpOperand *> uses = getUsesThroughCasts(unpermute);
  auto *found = llvm::find_if(uses, [](OpOperand *use) {
    auto user = dyn_cast<CombineOp>(use->getOwner());
    return user && use == &user.getSlotsMutable() && user.getWeights() &&
           !user.getAddend();
  });
  if (found == uses.end())
    return std::nullopt;

  auto candidate = cast<CombineOp>((*found)->getOwner());
  for (OpOperand *use : uses)
    if (use != *found)
      return NearMiss{("'" + use->getOwner()->getName().getStringRef() +
                       "' also uses the slots")
                          .str(),
                      use->getOwner()->getLoc()};
  if (candidate->getBlock() != unpermute->getBlock())
    return NearMiss{"it is in another block", candidate.getLoc()};
  combine = candidate;
  return std::nullopt;
}

std::optional<NearMiss> Layer::fuse() {
  SmallVector<Operation *> steps = {permute, gateUp, activation, down,
                                    unpermute};
  if (combine)
    steps.push_back(combine);
  Operation *last = steps.back();

  OpBuilder builder(last);
  Location loc = builder.getFusedLoc(
      llvm::map_to_vector(steps, [](Operation *op) { return op->getLoc(); }));
  auto fused = DispatchFFNCombineOp::create(
      builder, loc, permute.getInput(), permute.getIds(),
      combine ? combine.getWeights() : Value(), gateUp.getWeight(),
      down.getWeight(), gateUp.getBias(), down.getBias(), activation.getBody());
  fused->getResult(0).setType(last->getResult(0).getType());
  if (std::optional<std::string> conflict =
          ShapeSignature(fused).findConflict()) {
    fused.erase();
    return NearMiss{"the fused op " + *conflict, last->getLoc()};
  }

  last->replaceAllUsesWith(fused);
  for (Operation *step : llvm::reverse(steps))
    eraseWithCasts(step);
  return std::nullopt;
}

namespace {
struct FusePass final : moe::impl::FusePassBase<FusePass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<UnpermuteOp> ends;
    getOperation()->walk([&](Operation *op) {
      if (auto unpermute = dyn_cast<UnpermuteOp>(op))
        ends.push_back(unpermute);
      else if (auto permute = dyn_cast<PermuteOp>(op))
        remarkIfNeverUnpermuted(permute);
    });
    for (UnpermuteOp unpermute : ends)
      fuseLayerEndingIn(unpermute);
  }

private:
  void fuseLayerEndingIn(UnpermuteOp unpermute) {
    Location loc = unpermute.getLoc();
    Layer layer(unpermute);
    if (std::optional<NearMiss> miss = layer.match())
      return remark(loc, "not fused", *miss);
    std::optional<NearMiss> combineMiss = layer.matchCombine();
    if (std::optional<NearMiss> miss = layer.fuse())
      return remark(loc, "not fused", *miss);

    if (remarks)
      emitRemark(loc) << "fused permute, grouped_gemm, activation, "
                         "grouped_gemm, unpermute"
                      << (layer.hasCombine() ? ", combine" : "")
                      << " into 'moe.dispatch_ffn_combine'";
    if (combineMiss)
      remark(loc, "the combine is not fused", *combineMiss);
  }

  /// Covers the near miss that no search from an unpermute finds.
  void remarkIfNeverUnpermuted(PermuteOp permute) {
    auto isUnpermute = [](OpOperand *use) {
      return isa<UnpermuteOp>(use->getOwner());
    };
    if (remarks &&
        llvm::none_of(getUsesThroughCasts(permute.getPositions()), isUnpermute))
      emitRemark(permute.getLoc())
          << "not fused: no 'moe.unpermute' uses the positions";
  }

  void remark(Location loc, StringRef outcome, const NearMiss &miss) {
    if (!remarks)
      return;
    InFlightDiagnostic diagnostic = emitRemark(loc)
                                    << outcome << ": " << miss.reason;
    if (miss.culprit != loc)
      diagnostic.attachNote(miss.culprit) << "see here";
  }
};
} // namespace
