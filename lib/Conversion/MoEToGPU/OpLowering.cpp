//===- OpLowering.cpp - One moe op as kernel launches ---------------------===//

#include "OpLowering.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Kernels/Gemm.h"
#include "moe/Kernels/Routing.h"
#include "moe/Kernels/Rows.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

/// Returns the op whose sorting kernel can also do the work of `gating`, if
/// any.
static Operation *getSortingUser(TopKGatingOp gating) {
  Operation *first = nullptr;
  for (Operation *user : gating->getUsers()) {
    user = gating->getBlock()->findAncestorOpInBlock(*user);
    if (user && (!first || user->isBeforeInBlock(first)))
      first = user;
  }
  int64_t experts = gating.getLogits().getType().getShape().back();
  // The gated ids need no range check, which the shared kernel relies on.
  auto sortsIds = [&](Value ids, int64_t expertCount) {
    return ids == gating.getIds() && expertCount >= experts;
  };
  if (auto op = dyn_cast_if_present<PermuteOp>(first))
    return sortsIds(op.getIds(), op.getNumExperts()) ? op : nullptr;
  if (auto op = dyn_cast_if_present<DispatchFFNCombineOp>(first))
    return sortsIds(op.getIds(), op.getWDown().getType().getDimSize(0))
               ? op
               : nullptr;
  return nullptr;
}

static LogicalResult checkLimit(Operation *op, StringRef what, int64_t actual,
                                int64_t limit) {
  if (actual <= limit)
    return success();
  return op->emitOpError() << "on the GPU expects at most " << limit << " "
                           << what << ", but got " << actual;
}

namespace {
class OpLowering {
public:
  OpLowering(Operation *op, KernelLibrary &library,
             const ConvertMoEToGPUPassOptions &options)
      : root(op), host(op, library), options(options) {}

  LogicalResult lower(TopKGatingOp op);
  LogicalResult lower(PermuteOp op);
  LogicalResult lower(UnpermuteOp op);
  LogicalResult lower(CombineOp op);
  LogicalResult lower(GroupedGemmOp op);
  LogicalResult lower(ActivationOp op);
  LogicalResult lower(DispatchFFNCombineOp op);

  /// Replaces the ops whose results have been written.
  void finish();

private:
  /// Returns the buffer that holds `tensor`, which may be null.
  Buffer read(Value tensor);
  /// Returns a new buffer that takes the place of `result`.
  Buffer write(Value result);

  Gating getGating(TopKGatingOp op);
  Sorting getSorting(Value ids, int64_t expertCount);
  LogicalResult launchGemms(ArrayRef<Gemm> gemms,
                            function_ref<void(const TileTable &)> listTiles);
  void remarkOnPlans(ArrayRef<GemmRegime> regimes);

  Operation *root;
  Host host;
  const ConvertMoEToGPUPassOptions &options;
  llvm::MapVector<Value, Buffer> written;
};
} // namespace

//===----------------------------------------------------------------------===//
// Tensors and buffers
//===----------------------------------------------------------------------===//

Buffer OpLowering::read(Value tensor) {
  if (!tensor)
    return {};
  if (Buffer buffer = written.lookup(tensor))
    return buffer;
  auto type = cast<RankedTensorType>(tensor.getType());
  Value buffer = bufferization::ToBufferOp::create(
      host, MemRefType::get(type.getShape(), type.getElementType()), tensor,
      /*read_only=*/true);
  return cast<Buffer>(buffer);
}

Buffer OpLowering::write(Value result) {
  ReifiedRankedShapedTypeDims shapes;
  // This cannot fail for a verified moe op.
  (void)reifyResultShapes(host, result.getDefiningOp(), shapes);
  auto shape = llvm::map_to_vector(
      shapes[cast<OpResult>(result).getResultNumber()], [&](OpFoldResult size) {
        std::optional<int64_t> known = getConstantIntValue(size);
        return known ? I64(*known) : host.fromIndex(cast<Value>(size));
      });
  return written[result] = host.allocate(shape, getElementTypeOrSelf(result));
}

void OpLowering::finish() {
  llvm::SetVector<Operation *> replaced;
  for (auto [result, buffer] : written) {
    MemRefType type = buffer.getType();
    Value tensor = bufferization::ToTensorOp::create(
        host, RankedTensorType::get(type.getShape(), type.getElementType()),
        buffer,
        /*restrict=*/true, /*writable=*/true);
    if (tensor.getType() != result.getType())
      tensor = tensor::CastOp::create(host, result.getType(), tensor);
    result.replaceAllUsesWith(tensor);
    replaced.insert(result.getDefiningOp());
  }
  for (Operation *op : replaced)
    op->erase();
}

//===----------------------------------------------------------------------===//
// Routing
//===----------------------------------------------------------------------===//

Gating OpLowering::getGating(TopKGatingOp op) {
  return {read(op.getLogits()), write(op.getWeights()), write(op.getIds()),
          op.getRenormalize()};
}

Sorting OpLowering::getSorting(Value ids, int64_t expertCount) {
  Sorting sorting;
  // Only a gating op that waits for this one is still there.
  if (auto gating = ids.getDefiningOp<TopKGatingOp>())
    sorting.gating = getGating(gating);
  sorting.ids = read(ids);
  sorting.expertCount = expertCount;
  I64 slots = host.getRowCount(sorting.ids) * getRowLength(sorting.ids);
  sorting.tokens = host.allocate(slots, host.getI32Type());
  return sorting;
}

LogicalResult OpLowering::lower(TopKGatingOp op) {
  if (failed(checkLimit(op, "experts",
                        op.getLogits().getType().getShape().back(),
                        kMaxGatedExperts)) ||
      failed(checkLimit(op, "choices", op.getK(), kMaxChoices)))
    return failure();
  if (!getSortingUser(op))
    launchGating(host, getGating(op));
  return success();
}

LogicalResult OpLowering::lower(PermuteOp op) {
  if (failed(checkLimit(op, "experts", op.getNumExperts(), kMaxExperts)))
    return failure();
  Sorting sorting = getSorting(op.getIds(), op.getNumExperts());
  sorting.positions = write(op.getPositions());
  sorting.offsets = write(op.getOffsets());
  launchSorting(host, sorting);
  Buffer rows = write(op.getRows());
  launchRowGather(host, read(op.getInput()), sorting.tokens, rows);
  return success();
}

LogicalResult OpLowering::lower(UnpermuteOp op) {
  Buffer rows = read(op.getRows());
  Buffer positions = read(op.getPositions());
  launchRowGather(host, rows, positions, write(op.getResult()));
  return success();
}

LogicalResult OpLowering::lower(CombineOp op) {
  Buffer slots = read(op.getSlots());
  Buffer weights = read(op.getWeights());
  launchCombine(host, slots, /*positions=*/{}, weights, write(op.getResult()));
  return success();
}

//===----------------------------------------------------------------------===//
// Experts
//===----------------------------------------------------------------------===//

void OpLowering::remarkOnPlans(ArrayRef<GemmRegime> regimes) {
  for (const GemmPlan &plan : regimes.front().plans)
    if (plan.weightLoad == LoadKind::Elements)
      emitRemark(root->getLoc())
          << "the GEMM from width " << plan.depth << " to " << plan.columns
          << " uses a slow loader; the fast one needs multiples of 8";
  if (!options.remarks)
    return;
  for (const GemmRegime &regime : regimes) {
    InFlightDiagnostic remark = emitRemark(root->getLoc());
    if (&regime != &regimes.back())
      remark << "up to " << regime.maxRows << " rows: ";
    else
      remark << (regimes.size() == 1 ? "any row count: " : "more rows: ");
    llvm::interleave(
        regime.plans,
        [&](const GemmPlan &plan) { remark << plan.tiling.str(); },
        [&] { remark << "/"; });
  }
}

LogicalResult
OpLowering::launchGemms(ArrayRef<Gemm> gemms,
                        function_ref<void(const TileTable &)> listTiles) {
  Type type = gemms.front().input.getType().getElementType();
  if (!type.isBF16() && !type.isF16())
    return root->emitOpError()
           << "on the GPU expects 'input' of bf16 or f16, but got " << type;
  auto shapes = llvm::map_to_vector(gemms, std::mem_fn(&Gemm::getShape));
  if (failed(checkLimit(root, "experts", shapes.front().groups, kMaxExperts)))
    return failure();
  auto regimes = planGemms(shapes, options.gemmPlan);
  if (!regimes)
    return emitError(root->getLoc())
           << "invalid gemm-plan: " << toString(regimes.takeError());
  remarkOnPlans(*regimes);
  kernels::launchGemms(host, gemms, *regimes, listTiles);
  return success();
}

LogicalResult OpLowering::lower(GroupedGemmOp op) {
  Gemm gemm = {read(op.getInput()), read(op.getWeight()), write(op.getResult()),
               read(op.getBias())};
  return launchGemms(gemm, [&](const TileTable &tiles) {
    launchTileListing(host, tiles, read(op.getOffsets()), gemm.result);
  });
}

LogicalResult OpLowering::lower(ActivationOp op) {
  std::optional<ScalarFunction> function = ScalarFunction::expand(op.getBody());
  if (!function)
    return failure();
  Buffer input = read(op.getInput());
  launchActivation(host, *function, input, write(op.getResult()));
  return success();
}

LogicalResult OpLowering::lower(DispatchFFNCombineOp op) {
  std::optional<ScalarFunction> activation =
      ScalarFunction::expand(op.getActivation());
  if (!activation)
    return failure();
  RankedTensorType downType = op.getWDown().getType();
  Sorting sorting = getSorting(op.getIds(), downType.getDimSize(0));
  I64 slots = host.getShape(sorting.tokens).front();
  sorting.positions = host.allocate(slots, host.getI32Type());
  Buffer inner =
      host.allocate({slots, downType.getDimSize(2)}, downType.getElementType());
  Buffer rows =
      host.allocate({slots, downType.getDimSize(1)}, downType.getElementType());

  Gemm gemms[] = {{read(op.getInput()), read(op.getWGateUp()), inner,
                   read(op.getBGateUp()), sorting.tokens, &*activation},
                  {inner, read(op.getWDown()), rows, read(op.getBDown())}};
  if (failed(launchGemms(gemms, [&](const TileTable &tiles) {
        sorting.tiles = &tiles;
        launchSorting(host, sorting);
      })))
    return failure();

  Buffer result = write(op.getResult());
  if (Buffer weights = read(op.getWeights()))
    launchCombine(host, rows, sorting.positions, weights, result);
  else
    launchRowGather(host, rows, sorting.positions, result);
  return success();
}

LogicalResult moe::lowerToLaunches(Operation *op, KernelLibrary &library,
                                   const ConvertMoEToGPUPassOptions &options) {
  OpLowering lowering(op, library, options);
  LogicalResult result =
      llvm::TypeSwitch<Operation *, LogicalResult>(op)
          .Case<TopKGatingOp, PermuteOp, UnpermuteOp, CombineOp, GroupedGemmOp,
                ActivationOp, DispatchFFNCombineOp>(
              [&](auto op) { return lowering.lower(op); })
          .Default([](Operation *op) {
            return op->emitOpError("has no lowering for the GPU");
          });
  if (succeeded(result))
    lowering.finish();
  return result;
}
