//===- Fuse.cpp - Fuses a layer into one op -------------------------------===//

#include "Epilogue.h"
#include "FuseQuantization.h"
#include "Layer.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::moe {
#define GEN_PASS_DEF_FUSEPASS
#include "moe/Transforms/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

/// Whether `gemm` looks like the end of a shared expert. Other dense GEMMs,
/// such as routers, are not even near misses.
static bool endsSharedExpert(GroupedGemmOp gemm) {
  Value inner = skipCasts(gemm.getInput());
  if (auto quantize = inner.getDefiningOp<QuantizeOp>())
    inner = skipCasts(quantize.getInput());
  auto activation = inner.getDefiningOp<ActivationOp>();
  return gemm.isDense() && activation &&
         skipCasts(activation.getInput()).getDefiningOp<GroupedGemmOp>();
}

namespace {
struct FusePass final : moe::impl::FusePassBase<FusePass> {
  using Base::Base;

  void runOnOperation() override;

private:
  template <typename OpTy>
  void fuseExpertMap(OpTy user);
  void fuseLayer(Layer layer, Location loc);
  void fuseEpilogue(Operation *op);

  void remarkIfNeverUnpermuted(PermuteOp permute);
  void remark(Location loc, StringRef outcome, const NearMiss &miss);
};
} // namespace

void FusePass::runOnOperation() {
  // Maps go first, so that a layer finds its own in its permute.
  SmallVector<Operation *> users;
  getOperation()->walk([&](ShapeSignatureOpInterface op) {
    if (!isa<MapExpertsOp>(op))
      users.push_back(op);
  });
  for (Operation *op : users)
    TypeSwitch<Operation *>(op)
        .Case<AlignBlocksOp, CountTokensOp, DispatchFFNCombineOp, PermuteOp>(
            [&](auto user) { fuseExpertMap(user); });

  QuantizationFuser quantization(getOperation(), remarks);
  quantization.fuseSwizzles();
  quantization.fuseDequantizesIntoGemms();

  SmallVector<Operation *> ends;
  getOperation()->walk([&](Operation *op) {
    if (isa<UnpermuteOp, GroupedGemmOp>(op))
      ends.push_back(op);
    else if (auto permute = dyn_cast<PermuteOp>(op))
      remarkIfNeverUnpermuted(permute);
  });
  // A layer erases no end that comes after its own.
  for (Operation *end : ends) {
    if (auto unpermute = dyn_cast<UnpermuteOp>(end))
      fuseLayer(Layer(unpermute), end->getLoc());
    else if (auto gemm = cast<GroupedGemmOp>(end); endsSharedExpert(gemm))
      fuseLayer(Layer(gemm), end->getLoc());
  }
  quantization.fuseDequantizesIntoLayers();
  quantization.fuseInputQuantizes();
  quantization.hoistQuantizes();

  getOperation()->walk([&](Operation *op) { fuseEpilogue(op); });
}

template <typename OpTy>
void FusePass::fuseExpertMap(OpTy user) {
  TypedValue<RankedTensorType> ids = user.getIds();
  auto map = ids ? skipCasts(ids).getDefiningOp<MapExpertsOp>() : nullptr;
  if (!map)
    return;
  Location loc = user.getLoc();
  StringRef outcome = "the map_experts is not fused";
  if (user.getExpertMap())
    return remark(loc, outcome,
                  {"its user already has an 'expert_map'", map.getLoc()});
  if (failed(verifyCompatibleShape(ids.getType(), map.getIds().getType())))
    return remark(loc, outcome,
                  {"a cast hides sizes that disagree", map.getLoc()});

  OpBuilder builder(user);
  Type type = ids.getType().clone(getElementTypeOrSelf(map.getIds()));
  user.getIdsMutable().assign(
      builder.createOrFold<tensor::CastOp>(loc, type, map.getIds()));
  user.getExpertMapMutable().assign(map.getExpertMap());
  if (getUsesThroughCasts(map).empty())
    eraseWithCasts(map);
  if (remarks)
    emitRemark(loc) << "fused map_experts into '" << user->getName() << "'";
}

void FusePass::fuseLayer(Layer layer, Location loc) {
  if (std::optional<NearMiss> miss = layer.match())
    return remark(loc, "not fused", *miss);
  SmallVector<StringRef> names =
      llvm::map_to_vector(layer.getSteps(), [](Operation *op) {
        return op->getName().stripDialect();
      });
  if (std::optional<NearMiss> miss = layer.fuse())
    return remark(loc, "not fused", *miss);

  if (remarks)
    emitRemark(loc) << "fused " << llvm::join(names, ", ")
                    << " into 'moe.dispatch_ffn_combine'";
  if (const std::optional<NearMiss> &miss = layer.getCombineMiss())
    remark(loc, "the combine is not fused", *miss);
}

void FusePass::fuseEpilogue(Operation *op) {
  std::optional<NearMiss> miss;
  StringRef name;
  for (Epilogue &epilogue : Epilogue::match(op)) {
    name = epilogue.getName();
    miss = epilogue.findObstacle();
    if (miss)
      continue;
    if (remarks)
      emitRemark(op->getLoc()) << "fused " << name << " into '"
                               << epilogue.getSum()->getName() << "'";
    return epilogue.fuse();
  }
  if (miss)
    remark(op->getLoc(), ("the " + name + " is not fused").str(), *miss);
}

/// Covers the near miss that no search from an unpermute finds.
void FusePass::remarkIfNeverUnpermuted(PermuteOp permute) {
  auto isUnpermute = [](OpOperand *use) {
    return isa<UnpermuteOp>(use->getOwner());
  };
  // Scales follow their codes, whose permute has the positions.
  auto isParameter = [](OpOperand *use) {
    auto gemm = dyn_cast<GroupedGemmOp>(use->getOwner());
    return gemm && llvm::is_contained(gemm.getInputParameters(), use->get());
  };
  if (remarks &&
      llvm::none_of(getUsesThroughCasts(permute.getRows()), isParameter) &&
      llvm::none_of(getUsesThroughCasts(permute.getPositions()), isUnpermute))
    emitRemark(permute.getLoc())
        << "not fused: no 'moe.unpermute' uses the positions";
}

void FusePass::remark(Location loc, StringRef outcome, const NearMiss &miss) {
  if (remarks)
    miss.remark(loc, outcome);
}
