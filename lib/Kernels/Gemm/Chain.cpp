//===- Chain.cpp - Launching a chain of GEMMs -----------------------------===//

#include "GemmKernel.h"
#include "Overlay.h"
#include "moe/Kernels/Estimate.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

GemmShape Gemm::getShape() const {
  MemRefType type = weights.codes.getType();
  GateLayout layout = upWeights.codes             ? GateLayout::Separate
                      : interleaved && activation ? GateLayout::Interleaved
                                                  : GateLayout::Halves;
  bool isPacked = input.format && input.format.isPacked();
  GemmShape shape = {type.getRank() == 2 ? 1 : type.getDimSize(0),
                     getRowLength(result),
                     getRowLength(input.codes) * (isPacked ? 2 : 1),
                     activation ? activation->getArity() : 1,
                     sourceRows && !InputConversion::gathers(*this),
                     transposed,
                     layout,
                     weights.format};
  shape.architecture = architecture;
  shape.inputFormat = InputConversion::getOperandFormat(*this, shape);
  shape.scalesRows = bool(rowScales);
  shape.rowStep = rowsPerInput;
  return shape;
}

llvm::Expected<SmallVector<GemmRegime, 4>>
kernels::planChain(ArrayRef<Gemm> gemms, StringRef forced) {
  auto shapes = llvm::map_to_vector(gemms, std::mem_fn(&Gemm::getShape));
  for (auto [shape, next] : llvm::zip(shapes, gemms.drop_front()))
    shape.resultBlock = InputConversion::getBlock(next);
  return planGemms(shapes, forced);
}

void kernels::selectRegime(Host &host, I64 rows, ArrayRef<GemmRegime> regimes,
                           function_ref<void(const GemmRegime &)> launch) {
  if (regimes.size() == 1)
    return launch(regimes.front());
  host.when(
      rows <= regimes.front().maxRows, [&] { launch(regimes.front()); },
      [&] { selectRegime(host, rows, regimes.drop_front(), launch); });
}

int64_t kernels::getMaxUnconvertedRows(ArrayRef<GemmRegime> regimes) {
  int64_t maxRows = 0;
  for (const GemmRegime &regime : regimes)
    if (!regime.plans.front().convertsResult)
      maxRows = regime.maxRows;
  return maxRows;
}

TileTable kernels::allocateTileTable(Host &host, I64 rows,
                                     ArrayRef<GemmRegime> regimes) {
  I64 tileRows = regimes.back().plans.front().tiling.rows;
  for (const GemmRegime &regime : llvm::reverse(regimes.drop_back()))
    tileRows = select(rows <= regime.maxRows, regime.plans.front().tiling.rows,
                      tileRows);
  int64_t groups = regimes.front().plans.front().groups;
  TileTable table = TileTable::allocate(host, rows, groups, tileRows);
  if (llvm::any_of(regimes, [](const GemmRegime &regime) {
        return regime.plans.back().tiling.early;
      }))
    table.progress = host.allocate({groups, 2}, host.getI32Type());
  return table;
}

/// Fills the table, if there is one, and converts `source` as `input` says.
static void prepare(Host &host, const TileTable *table, TileLister listTiles,
                    const InputConversion &input, Buffer source) {
  auto convert = [&](Kernel &k, I32 thread, int threads) {
    input.convertToken(k, thread, threads);
  };
  SmallVector<Buffer, 3> unordered = input.getUnorderedBuffers();
  SideWork work = {input.isTokenJob() ? TokenJob(convert) : nullptr, unordered};
  Pred isConverted = table ? listTiles(*table, work) : false;
  host.when(!isConverted, [&] { input.launch(host, source); });
}

/// Launches the GEMM of `link`, whose input has been converted by `input`.
static void launchLink(Host &host, const InputConversion &input,
                       const ChainLink &link, const TileTable *table,
                       I64 rows) {
  input.launchRowSums(host);
  GemmSummary::emit(host, link.plan, rows);
  launchGemm(host, link, table, rows);
}

namespace {
/// Two GEMMs, and what lies between them.
class Expert {
public:
  Expert(Host &host, const Gemm &first, const Gemm &second,
         const TileTable *table, I64 rows)
      : host(host), first(first), second(second), table(table), rows(rows),
        input(host, first, /*isScratch=*/false),
        inner(host, second, /*isScratch=*/true), activation(first.result),
        result(second.result) {}

  /// Returns the second GEMM's result.
  Buffer launch(ArrayRef<GemmRegime> regimes, TileLister listTiles);

private:
  void overlayBuffers(ArrayRef<GemmRegime> regimes);
  Buffer getClearedMaxima() const;
  bool startsEarly(const GemmRegime &regime) const;
  void launchBoth(const GemmRegime &regime, const ResultConversion &conversion);

  Host &host;
  const Gemm &first, &second;
  const TileTable *table;
  I64 rows;
  InputConversion input, inner;
  /// What the GEMMs write.
  Buffer activation, result;
  /// Absent if neither input is converted into a buffer of its own.
  std::optional<Overlay> overlay;
};
} // namespace

void Expert::overlayBuffers(ArrayRef<GemmRegime> regimes) {
  Overlay::Buffers buffers;
  buffers.input = input.isInPlace() ? Buffer() : input.getOperand();
  buffers.floats = inner.isInPlace() ? Buffer() : activation;
  buffers.operand = inner.getOperand();
  buffers.result = second.isResultMovable ? result : Buffer();
  overlay.emplace(buffers, first.getShape(), second.getShape(),
                  InputConversion::gathers(first) ? 1 : first.rowsPerInput,
                  getMaxUnconvertedRows(regimes));
  int64_t maxEarlyRows = 0;
  for (const GemmRegime &regime : regimes)
    if (startsEarly(regime))
      maxEarlyRows = regime.maxRows;

  buffers = overlay->allocate(host, rows, maxEarlyRows);
  if (buffers.input)
    input.moveOperand(buffers.input);
  activation = buffers.floats ? buffers.floats : buffers.operand;
  inner.moveOperand(buffers.operand);
  if (buffers.result)
    result = buffers.result;
}

Buffer Expert::getClearedMaxima() const {
  if (!second.quantizer.format.isPerTensor())
    return launchMaximaClearing(host, rows);
  // A table has room for one maximum, which is cleared as it is filled.
  return table ? table->entries : launchMaximaClearing(host, 1);
}

bool Expert::startsEarly(const GemmRegime &regime) const {
  const GemmPlan &before = regime.plans.front(), &plan = regime.plans.back();
  // A cluster may compute a tile twice, which would spoil the count.
  if (!table || !plan.tiling.early || !plan.architecture.overlapsLaunches ||
      before.tiling.multicast)
    return false;
  if (overlay && !regime.isForced &&
      !overlay->hasRoomToStartEarly(regime.maxRows))
    return false;
  // No kernel may come between the two.
  return !inner.getRowSums() && (before.convertsResult || inner.isEmpty());
}

void Expert::launchBoth(const GemmRegime &regime,
                        const ResultConversion &conversion) {
  Gemm up = input.getConverted(), down = inner.getConverted();
  up.result = activation;
  down.result = result;
  ChainLink upLink = {up, regime.plans.front(), input.getRowSums(), &conversion,
                      /*index=*/0};
  ChainLink downLink = {down, regime.plans.back(), inner.getRowSums(),
                        /*next=*/nullptr, /*index=*/1};
  if (startsEarly(regime)) {
    upLink.earlyResult = result;
    downLink.overlapped = &upLink.plan;
  }

  launchLink(host, input, upLink, table, rows);
  if (!upLink.plan.convertsResult)
    inner.launch(host, activation, conversion.maxima,
                 overlay ? overlay->getRoundEnds(rows) : SmallVector<I64>());
  launchLink(host, inner, downLink, table, rows);
}

Buffer Expert::launch(ArrayRef<GemmRegime> regimes, TileLister listTiles) {
  if (!input.isInPlace() || !inner.isInPlace())
    overlayBuffers(regimes);
  ResultConversion conversion = inner.getResultConversion();
  if (inner.gainsFromMaxima())
    conversion.maxima = getClearedMaxima();
  prepare(host, table, listTiles, input, first.input.codes);
  selectRegime(host, rows, regimes, [&](const GemmRegime &regime) {
    launchBoth(regime, conversion);
  });
  return result;
}

Buffer kernels::launchGemms(Host &host, ArrayRef<Gemm> gemms,
                            ArrayRef<GemmRegime> regimes,
                            TileLister listTiles) {
  const Gemm &gemm = gemms.front();
  I64 rows = host.getRowCount(gemm.result);
  std::optional<TileTable> tiles;
  if (listTiles)
    tiles = allocateTileTable(host, rows, regimes);
  const TileTable *table = tiles ? &*tiles : nullptr;
  if (gemms.size() == 2)
    return Expert(host, gemm, gemms.back(), table, rows)
        .launch(regimes, listTiles);

  InputConversion input(host, gemm, /*isScratch=*/false);
  prepare(host, table, listTiles, input, gemm.input.codes);
  selectRegime(host, rows, regimes, [&](const GemmRegime &regime) {
    launchLink(host, input,
               {input.getConverted(), regime.plans.front(), input.getRowSums(),
                /*next=*/nullptr, /*index=*/0},
               table, rows);
  });
  return gemm.result;
}
