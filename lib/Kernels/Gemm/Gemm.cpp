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

constexpr int kWarpsPerGroup = kWarpGroupSize / kWarpSize;

GemmShape Gemm::getShape() const {
  return {weights.getType().getDimSize(0), getRowLength(result),
          getRowLength(weights), activation ? activation->getArity() : 1,
          bool(sourceRows)};
}

namespace {
/// Lets ping-pong consumers use the ring, and the tensor cores, in turn.
class Turns {
public:
  explicit Turns(Kernel &k)
      : barriers(Barrier::allocate(k, 2, kWarpsPerGroup)), taken(k, 0) {}

  void wait(I32 consumer) {
    // Consumer 0 goes first, since its first wait is for the phase before any.
    barriers[consumer].wait((*taken + consumer + 1) % 2);
    taken = *taken + 1;
  }
  void pass(I32 consumer) { barriers[consumer ^ 1].arriveAsWarp(); }

private:
  Barrier barriers;
  Var<I32> taken;
};
} // namespace

static void consume(Kernel &k, const GemmPlan &plan, const Gemm &gemm,
                    TileSchedule &tiles, Ring &ring,
                    std::optional<Turns> &turns) {
  const GemmTiling &tiling = plan.tiling;
  Type type = gemm.input.getType().getElementType();
  I32 consumer = tiling.consumers == 1 ? 0 : k.warp / kWarpsPerGroup - 1;
  // A consumer has either its own part of every tile, or its own tiles.
  I32 part = turns ? 0 : consumer;
  I32 firstTile = turns ? consumer : 0;
  I32 ownWeights = part * (plan.getConsumerWeightRows() * kSwizzleBytes);
  Epilogue epilogue(k, plan, gemm, consumer);

  auto multiply = [&](Accumulator zero) {
    return k.loop(plan.getSteps(), zero, [&](I32 step, Accumulator acc) {
      Slot slot = ring.wait();
      acc = acc.multiplyAdd(slot.data + ownWeights,
                            slot.data + plan.getWeightBytes());
      acc.waitForPrevious();
      ring.release(/*age=*/1, step > 0);
      return acc;
    });
  };

  if (turns)
    ring.skip(firstTile * plan.getSteps());
  tiles.forEach(firstTile, turns ? tiling.consumers : 1, [&](Tile tile) {
    Accumulator sum(k, type, tiling.blocks, tiling.rows);
    if (turns)
      turns->wait(consumer);
    sum = sum.updateFirst(tile.rows, multiply);
    if (turns)
      turns->pass(consumer);
    Product product = sum.finish();
    ring.release(/*age=*/0);
    if (turns)
      ring.skip(plan.getSteps());
    tile.firstColumn = tile.firstColumn + part * plan.getConsumerColumns();
    epilogue.run(tile, product);
  });
}

/// Unless the GEMM `leadsChain`, the table was complete before the previous
/// kernel released this one, so only the input has to wait.
static void launchGemm(Host &host, const Gemm &gemm, const GemmPlan &plan,
                       const TileTable &table, bool leadsChain) {
  const GemmTiling &tiling = plan.tiling;
  Kernel k(host,
           Twine(plan.gathers ? "moe_gather_gemm_" : "moe_gemm_") +
               Twine(tiling.rows) + "x" + Twine(plan.getTileWeightRows()),
           plan.getThreadCount(), tiling.residents);
  std::unique_ptr<Loader> weights = createWeightLoader(k, plan, gemm);
  std::unique_ptr<Loader> input = createInputLoader(k, plan, gemm);
  TileSchedule tiles(k, plan, table);
  Ring ring(k, tiling.stages, plan.getStageBytes(),
            weights->getArrivals() + input->getArrivals(),
            plan.getTileConsumers() * kWarpsPerGroup);
  std::optional<Turns> turns;
  if (tiling.pingPong)
    turns.emplace(k);
  k.sync();
  if (leadsChain)
    k.waitForPreviousKernel();
  k.releaseNextKernel();

  auto producer = [&] {
    if (plan.producerRegisters)
      k.shrinkRegisters(plan.producerRegisters);
    k.when(
        k.warp == 0, [&] { weights->run(tiles, ring); },
        [&] {
          if (!leadsChain)
            k.waitForPreviousKernel();
          input->run(tiles, ring);
        });
  };
  auto consumer = [&] {
    if (plan.consumerRegisters)
      k.growRegisters(plan.consumerRegisters);
    consume(k, plan, gemm, tiles, ring, turns);
  };
  k.when(k.warp < kWarpsPerGroup, producer, consumer);

  I64 rowTiles = TileTable::getCapacity(host.getRowCount(gemm.result),
                                        plan.groups, tiling.rows);
  k.launch(
      min(rowTiles * plan.getColumnTiles(), host.getMultiprocessorCount()));
}

/// Emits the GEMMs of the first of `regimes` that serves `rows`.
static void launchRegime(Host &host, ArrayRef<Gemm> gemms,
                         ArrayRef<GemmRegime> regimes, I64 rows,
                         const TileTable &table) {
  auto launchFirst = [&] {
    for (auto [i, gemm, plan] : llvm::enumerate(gemms, regimes.front().plans))
      launchGemm(host, gemm, plan, table, /*leadsChain=*/i == 0);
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
  I64 tileRows = regimes.back().plans.front().tiling.rows;
  for (const GemmRegime &regime : llvm::reverse(regimes.drop_back()))
    tileRows = select(rows <= regime.maxRows, regime.plans.front().tiling.rows,
                      tileRows);
  TileTable table = TileTable::allocate(
      host, rows, regimes.front().plans.front().groups, tileRows);
  listTiles(table);
  launchRegime(host, gemms, regimes, rows, table);
}
