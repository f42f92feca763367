//===- ExpertLowering.cpp - GEMMs and activations as launches -------------===//

#include "OpLowering.h"
#include "moe/Kernels/Rows.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

static LogicalResult checkInputType(Operation *op, ShapedType input) {
  Type type = input.getElementType();
  if (type.isBF16() || type.isF16())
    return success();
  return op->emitOpError()
         << "on the GPU expects 'input' of bf16 or f16, but got " << type;
}

static void describePlans(Location loc, ArrayRef<GemmRegime> regimes,
                          int64_t minRows) {
  for (const GemmRegime &regime : regimes) {
    InFlightDiagnostic remark = emitRemark(loc);
    if (&regime != &regimes.back())
      remark << "up to " << regime.maxRows << " rows: ";
    else
      remark << (regimes.size() == 1 && minRows <= 1 ? "any row count: "
                                                     : "more rows: ");
    llvm::interleave(
        regime.plans,
        [&](const GemmPlan &plan) { remark << plan.tiling.str(); },
        [&] { remark << "/"; });
  }
}

/// `plans` are those of one GEMM, or of an expert's two.
static void remarkOnSlowLoaders(Location loc, ArrayRef<GemmPlan> plans) {
  for (auto [index, plan] : llvm::enumerate(plans)) {
    SmallVector<StringRef, 2> operands;
    if (plan.inputLoad == LoadKind::Elements)
      operands.push_back("input");
    if (plan.weightLoad == LoadKind::Elements)
      operands.push_back("weights");
    if (operands.empty())
      continue;
    InFlightDiagnostic remark = emitRemark(loc, "the GEMM ");
    if (plans.size() > 1)
      remark << (index == 0 ? "of 'w_gate_up' " : "of 'w_down' ");
    remark << "from width " << plan.depth << " to " << plan.columns
           << " uses a slow loader for its " << llvm::join(operands, " and ")
           << "; the fast one needs multiples of 8";
  }
}

FailureOr<OpLowering::Regimes>
OpLowering::planGemms(Location loc, ArrayRef<Gemm> gemms, int64_t minRows) {
  auto shapes = llvm::map_to_vector(gemms, std::mem_fn(&Gemm::getShape));
  llvm::Expected<Regimes> regimes =
      kernels::planGemms(shapes, options.gemmPlan);
  if (!regimes)
    return emitError(loc) << "invalid gemm-plan: "
                          << toString(regimes.takeError());
  llvm::erase_if(*regimes, [&](const GemmRegime &regime) {
    return regime.maxRows < minRows;
  });
  remarkOnSlowLoaders(loc, regimes->front().plans);
  if (options.remarks)
    describePlans(loc, *regimes, minRows);
  return std::move(*regimes);
}

//===----------------------------------------------------------------------===//
// GroupedGemmOp
//===----------------------------------------------------------------------===//

Projection OpLowering::getProjection(GroupedGemmOp op) {
  return {read(op.getInput()), read(op.getWeight()), write(op.getResult()),
          read(op.getBias()), op.getTransposed()};
}

static Gemm toGemm(const Projection &operands) {
  Gemm gemm = {operands.input, operands.weights, operands.result,
               operands.bias};
  gemm.transposed = operands.transposed;
  return gemm;
}

LogicalResult OpLowering::launchDense(Location loc, const Projection &dense,
                                      Pred needed) {
  auto project = [&] { launchProjection(host, dense); };
  int64_t maxRows = options.gemmPlan.empty() ? dense.getMaxProfitableRows() : 0;
  if (dense.weights.getType().getElementType().isF32()) {
    emitRemark(loc)
        << "an f32 weight needs a plain kernel, which is slow for many tokens; "
           "the fast one needs a weight of the input's type";
    maxRows = INT64_MAX;
  }
  if (options.remarks && maxRows == INT64_MAX)
    emitRemark(loc, "any row count: the projection kernel");
  else if (options.remarks && maxRows > 0)
    emitRemark(loc) << "up to " << maxRows << " rows: the projection kernel";
  if (maxRows == INT64_MAX) {
    host.when(needed, project);
    return success();
  }

  Gemm gemm = toGemm(dense);
  FailureOr<Regimes> regimes = planGemms(loc, gemm, maxRows + 1);
  if (failed(regimes))
    return failure();
  host.when(needed, [&] {
    host.when(
        maxRows ? host.getRowCount(dense.input) <= maxRows : false, project,
        [&] { launchGemms(host, gemm, *regimes, /*listTiles=*/nullptr); });
  });
  return success();
}

LogicalResult OpLowering::lower(GroupedGemmOp op) {
  if (failed(checkInputType(op, op.getInput().getType())))
    return failure();
  if (op.isDense())
    return waitsForGating(op)
               ? success()
               : launchDense(op.getLoc(), getProjection(op), /*needed=*/true);

  if (failed(checkLimit("experts", op.getWeight().getType().getDimSize(0),
                        kMaxExperts)))
    return failure();
  Gemm gemm = toGemm(getProjection(op));
  FailureOr<Regimes> regimes = planGemms(op.getLoc(), gemm);
  if (failed(regimes))
    return failure();
  launchGemms(host, gemm, *regimes, [&](const TileTable &tiles) {
    launchTileListing(host, tiles, read(op.getOffsets()), gemm.result);
  });
  return success();
}

//===----------------------------------------------------------------------===//
// ActivationOp
//===----------------------------------------------------------------------===//

LogicalResult OpLowering::lower(ActivationOp op) {
  std::optional<ScalarFunction> function = ScalarFunction::expand(op.getBody());
  if (!function)
    return failure();
  launchActivation(host, {*function, read(op.getInput()), write(op.getResult()),
                          read(op.getUp()), op.getInterleaved()});
  return success();
}

//===----------------------------------------------------------------------===//
// DispatchFFNCombineOp
//===----------------------------------------------------------------------===//

/// Returns an expert's two GEMMs. The second writes `result`, or if that is
/// null a new buffer.
std::array<Gemm, 2> OpLowering::getChain(DispatchFFNCombineOp op,
                                         const ScalarFunction &activation,
                                         I64 rows, Buffer result) {
  RankedTensorType type = op.getWDown().getType();
  ArrayRef<int64_t> matrix = type.getShape().take_back(2);
  bool transposed = op.getTransposed();
  Buffer inner =
      host.allocate({rows, matrix[transposed ? 0 : 1]}, type.getElementType());
  if (!result)
    result = host.allocate({rows, matrix[transposed ? 1 : 0]},
                           type.getElementType());

  Gemm first = {read(op.getInput()), read(op.getWGateUp()), inner,
                read(op.getBGateUp())};
  first.activation = &activation;
  first.upWeights = read(op.getWUp());
  first.upBias = read(op.getBUp());
  first.interleaved = op.getInterleaved();
  Gemm second = {inner, read(op.getWDown()), result, read(op.getBDown())};
  first.transposed = second.transposed = transposed;
  return {first, second};
}

LogicalResult OpLowering::lowerSharedExpert(DispatchFFNCombineOp op,
                                            const ScalarFunction &activation) {
  Buffer result = write(op.getResult());
  Buffer weights = read(op.getWeights());
  Buffer outputWeights = op.getWeightOnInput() ? Buffer() : weights;
  Buffer addend = read(op.getAddend());
  bool combines = outputWeights || addend;
  std::array gemms = getChain(op, activation, host.getRowCount(result),
                              combines ? Buffer() : result);
  if (op.getWeightOnInput())
    gemms.front().rowScales = weights;
  FailureOr<Regimes> regimes = planGemms(op.getLoc(), gemms);
  if (failed(regimes))
    return failure();
  launchGemms(host, gemms, *regimes, /*listTiles=*/nullptr);
  if (combines)
    launchCombine(host, {gemms.back().result, result, /*choices=*/1,
                         /*positions=*/{}, outputWeights, addend});
  return success();
}

LogicalResult OpLowering::lower(DispatchFFNCombineOp op) {
  if (failed(checkInputType(op, op.getInput().getType())))
    return failure();
  std::optional<ScalarFunction> activation =
      ScalarFunction::expand(op.getActivation());
  if (!activation)
    return failure();
  if (op.isSharedExpert())
    return lowerSharedExpert(op, *activation);

  FailureOr<Sorting> sorting = getSorting(
      op.getIds(), op.getExpertMap(), op.getWDown().getType().getDimSize(0));
  if (failed(sorting))
    return failure();
  sorting->capacity = op.getCapacity();
  sorting->order = op.getOrder();
  bool weighsInput = op.getWeightOnInput();
  I64 slots = host.getElementCount(sorting->ids);
  RowMap map = getRowMap(host.allocate(slots, host.getI32Type()), slots,
                         weighsInput ? op.getWeights() : Value());
  std::array gemms = getChain(op, *activation, slots, /*result=*/{});
  gemms.front().sourceRows = map.tokens;
  gemms.front().rowScales = map.scales;
  FailureOr<Regimes> regimes = planGemms(op.getLoc(), gemms);
  if (failed(regimes))
    return failure();
  launchGemms(host, gemms, *regimes, [&](const TileTable &tiles) {
    launchSortingForGemms(host, *sorting, map, tiles);
  });

  Buffer rows = gemms.back().result;
  Buffer result = write(op.getResult());
  if (op.isSummed())
    launchCombine(host,
                  {rows, result, getRowLength(sorting->ids), map.positions,
                   weighsInput ? Buffer() : read(op.getWeights()),
                   read(op.getAddend())});
  else
    launchRowGather(host, rows, map.positions, result);
  return success();
}
