//===- Gemm.cpp - The grouped GEMM kernel ---------------------------------===//
//
// A persistent, warp-specialised kernel. The first warp group produces: it
// fills a ring of stages with weights and input rows. The others consume them.
//
//===----------------------------------------------------------------------===//

#include "moe/Kernels/Gemm.h"

#include "Epilogue.h"
#include "Loaders.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

GemmShape Gemm::getShape() const {
  MemRefType type = weights.getType();
  GateLayout layout = upWeights                   ? GateLayout::Separate
                      : interleaved && activation ? GateLayout::Interleaved
                                                  : GateLayout::Halves;
  return {type.getRank() == 2 ? 1 : type.getDimSize(0),
          getRowLength(result),
          getRowLength(input),
          activation ? activation->getArity() : 1,
          bool(sourceRows),
          transposed,
          layout};
}

namespace {
/// Lets two ping-pong consumers use the ring, and the tensor cores, in turn.
class Turns {
public:
  explicit Turns(Kernel &k)
      : barriers(Barrier::allocate(k, 2, kWarpsPerGroup)), turn(k, 0) {}

  I32 getOwner() const { return *turn % 2; }
  /// The very first wait is for the phase before any, and so does not block.
  void wait() const { barriers[getOwner()].wait((*turn + 3) / 2 % 2); }
  void pass() const { barriers[getOwner() ^ 1].arriveAsWarp(); }
  void advance() { turn = *turn + 1; }

private:
  Barrier barriers;
  Var<I32> turn;
};

class GemmKernel {
public:
  GemmKernel(Host &host, const Gemm &gemm, const GemmPlan &plan,
             const TileTable *table, int chainIndex);

  void launch();

private:
  void produce();
  void consume();
  void loadTile(Loader &loader, Tile tile);
  Product multiplyTile(Tile tile, I32 part);

  const Gemm &gemm;
  const GemmPlan &plan;
  /// After the first GEMM of a chain, all but the input was complete before the
  /// previous kernel released this one.
  bool onlyInputWaits;
  Kernel k;
  std::unique_ptr<Loader> weights, input;
  Ring ring;
  TileSchedule tiles;
  std::optional<Turns> turns;
};
} // namespace

GemmKernel::GemmKernel(Host &host, const Gemm &gemm, const GemmPlan &plan,
                       const TileTable *table, int chainIndex)
    : gemm(gemm), plan(plan), onlyInputWaits(chainIndex > 0),
      k(host,
        Twine(plan.gathers ? "moe_gather_gemm_" : "moe_gemm_") +
            Twine(plan.tiling.rows) + "x" + Twine(plan.getTileWeightRows()),
        plan.getThreadCount()),
      weights(createWeightLoader(k, plan, gemm)),
      input(createInputLoader(k, plan, gemm)),
      ring(k, plan.tiling.stages, plan.getStageBytes(),
           weights->getArrivals() + input->getArrivals(),
           plan.getTileConsumers() * kWarpsPerGroup),
      tiles(k, plan, table, chainIndex, host.getRowCount(gemm.result),
            input->getWarpCount() + plan.tiling.consumers * kWarpsPerGroup) {
  if (plan.tiling.pingPong)
    turns.emplace(k);
}

void GemmKernel::launch() {
  k.sync();
  if (!onlyInputWaits)
    k.waitForPreviousKernel();
  k.releaseNextKernel();
  k.when(k.warp < kWarpsPerGroup, [&] { produce(); }, [&] { consume(); });

  Host &host = k.getHost();
  I64 rows = host.getRowCount(gemm.result);
  I64 rowTiles = TileTable::getCapacity(rows, plan.groups, plan.tiling.rows);
  k.launch(
      min(rowTiles * plan.getColumnTiles(), host.getMultiprocessorCount()));
}

void GemmKernel::loadTile(Loader &loader, Tile tile) {
  loader.beginTile(tile);
  k.loop(plan.getSteps(), [&](I32 step) {
    loader.load(tile, step * GemmPlan::kStepDepth, ring.acquire());
  });
}

void GemmKernel::produce() {
  if (plan.producerRegisters)
    k.shrinkRegisters(plan.producerRegisters);
  k.when(k.warp == 0,
         [&] { tiles.lead([&](Tile tile) { loadTile(*weights, tile); }); });
  k.when(inRange(k.warp - 1, input->getWarpCount()), [&] {
    if (onlyInputWaits)
      k.waitForPreviousKernel();
    tiles.follow([&](Tile tile) { loadTile(*input, tile); });
    input->finish();
  });
}

Product GemmKernel::multiplyTile(Tile tile, I32 part) {
  I32 ownWeights = part * (plan.getConsumerWeightRows() * kSwizzleBytes);
  bool transposed = plan.transposed && plan.weightLoad == LoadKind::Boxes;
  auto addStep = [&](I32 step, Accumulator sum) {
    Slot slot = ring.wait();
    sum = sum.multiplyAdd(slot.data + ownWeights,
                          slot.data + plan.getWeightBytes(), transposed);
    sum.waitForPrevious();
    ring.release(/*age=*/1, step > 0);
    return sum;
  };

  Accumulator sum(k, gemm.input.getType().getElementType(), plan.tiling.blocks,
                  plan.tiling.rows);
  if (turns)
    turns->wait();
  sum = sum.updateFirst(tile.rows, [&](const Accumulator &narrow) {
    return k.loop(plan.getSteps(), narrow, addStep);
  });
  if (turns)
    turns->pass();
  Product product = sum.finish();
  ring.release(/*age=*/0);
  return product;
}

void GemmKernel::consume() {
  if (plan.consumerRegisters)
    k.growRegisters(plan.consumerRegisters);
  I32 consumer = plan.tiling.consumers == 1 ? 0 : k.warp / kWarpsPerGroup - 1;
  Epilogue epilogue(k, plan, gemm, consumer);
  auto compute = [&](Tile tile, I32 part) {
    Product product = multiplyTile(tile, part);
    tile.firstColumn = tile.firstColumn + part * plan.getConsumerColumns();
    epilogue.run(tile, product);
  };

  // A consumer has either its own part of every tile, or every other tile.
  tiles.follow([&](Tile tile) {
    if (!turns)
      return compute(tile, consumer);
    k.when(
        turns->getOwner() == consumer, [&] { compute(tile, 0); },
        [&] { ring.skip(plan.getSteps()); });
    turns->advance();
  });
}

/// Emits the GEMMs of the first of `regimes` that serves `rows`.
static void launchRegime(Host &host, ArrayRef<Gemm> gemms,
                         ArrayRef<GemmRegime> regimes, I64 rows,
                         const TileTable *table) {
  auto launchFirst = [&] {
    for (auto [i, gemm, plan] : llvm::enumerate(gemms, regimes.front().plans))
      GemmKernel(host, gemm, plan, table, i).launch();
  };
  if (regimes.size() == 1)
    return launchFirst();
  host.when(rows <= regimes.front().maxRows, launchFirst, [&] {
    launchRegime(host, gemms, regimes.drop_front(), rows, table);
  });
}

void kernels::launchGemms(Host &host, ArrayRef<Gemm> gemms,
                          ArrayRef<GemmRegime> regimes,
                          function_ref<void(const TileTable &)> listTiles) {
  I64 rows = host.getRowCount(gemms.front().result);
  if (!listTiles)
    return launchRegime(host, gemms, regimes, rows, /*table=*/nullptr);

  I64 tileRows = regimes.back().plans.front().tiling.rows;
  for (const GemmRegime &regime : llvm::reverse(regimes.drop_back()))
    tileRows = select(rows <= regime.maxRows, regime.plans.front().tiling.rows,
                      tileRows);
  TileTable table = TileTable::allocate(
      host, rows, regimes.front().plans.front().groups, tileRows);
  listTiles(table);
  launchRegime(host, gemms, regimes, rows, &table);
}
