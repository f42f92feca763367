//===- CostModel.cpp - Choosing plans for GEMMs ---------------------------===//
//
// While each group fits one tile, a GEMM takes as long as its weights take to
// stream, and a small tile is best: it leaves room for more stages, and its
// last wave is short. Once groups take several tiles, weights are read again
// from L2, and that traffic, and the power it draws, sets the time. So a larger
// tile takes over when the groups outgrow the last, provided that there are
// enough such tiles for the whole GPU.
//
//===----------------------------------------------------------------------===//

#include "moe/Kernels/GemmPlan.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir::moe::kernels;
using namespace llvm;

/// The longest rows of the input in a shallow GEMM.
constexpr int64_t kShallowBytes = 2048;

template <typename T>
static auto isShallowAt(const GemmShape &shape, T depth) {
  return depth * shape.getInputBytes() <= kShallowBytes;
}

Pred mlir::moe::kernels::isShallow(const GemmShape &shape) {
  return isShallowAt(shape, shape.getDepth());
}

/// Tilings in the order in which they take over.
using Ladder = std::array<GemmTiling, 4>;

static constexpr Ladder kDirect = {
    {{/*rows=*/32, /*consumers=*/1, /*blocks=*/1},
     {/*rows=*/64, /*consumers=*/1, /*blocks=*/1},
     {/*rows=*/192, /*consumers=*/2, /*blocks=*/2, /*pingPong=*/true},
     {/*rows=*/176, /*consumers=*/2, /*blocks=*/2}}};

/// Partial sums take registers, and two consumers must work at once.
static constexpr Ladder kPromoted = {
    {{/*rows=*/32, /*consumers=*/1, /*blocks=*/1},
     {/*rows=*/64, /*consumers=*/2, /*blocks=*/1},
     {/*rows=*/128, /*consumers=*/2, /*blocks=*/2},
     {/*rows=*/128, /*consumers=*/2, /*blocks=*/2}}};

/// Decoding needs several warps on each scheduler. The second tiling has only
/// two, which leaves room for long steps.
static constexpr Ladder kDecoded = {
    {{/*rows=*/32, /*consumers=*/3, /*blocks=*/1},
     {/*rows=*/64, /*consumers=*/2, /*blocks=*/1},
     {/*rows=*/160, /*consumers=*/3, /*blocks=*/1},
     {/*rows=*/160, /*consumers=*/3, /*blocks=*/1}}};

/// Without wgmma, each warp loads all of a tile's rows, so it wants two blocks
/// to use them for. Fewer registers and bytes make the tiles smaller.
static constexpr Ladder kDirectInWarps = {
    {{/*rows=*/32, /*consumers=*/1, /*blocks=*/1},
     {/*rows=*/64, /*consumers=*/1, /*blocks=*/2},
     {/*rows=*/96, /*consumers=*/2, /*blocks=*/2},
     {/*rows=*/96, /*consumers=*/2, /*blocks=*/2}}};

static constexpr Ladder kQuantizedInWarps = {
    {{/*rows=*/32, /*consumers=*/2, /*blocks=*/1},
     {/*rows=*/64, /*consumers=*/2, /*blocks=*/1},
     {/*rows=*/128, /*consumers=*/2, /*blocks=*/1},
     {/*rows=*/128, /*consumers=*/2, /*blocks=*/1}}};

static const Ladder &getLadder(const GemmShape &shape) {
  if (!shape.architecture.hasWgmma)
    return shape.isDirect() ? kDirectInWarps : kQuantizedInWarps;
  return shape.promotes() ? kPromoted : shape.decodes() ? kDecoded : kDirect;
}

/// Below this many rows a group, a GEMM is only a few waves long.
constexpr int64_t kFewRows = 4;

/// Tells whether a GEMM is several waves long even in tiles of 128 weight rows,
/// and with one for each group.
static bool hasManyWeights(const GemmShape &shape) {
  constexpr int64_t kWaves = 4, kTileRows = 128;
  return !shape.dynamic &&
         shape.groups * shape.arity * shape.columns >=
             kWaves * kTileRows * shape.architecture.multiprocessors;
}

static GemmTiling getTiling(ArrayRef<GemmShape> chain, const GemmShape &shape,
                            int rung) {
  const Ladder &ladder = getLadder(shape);
  GemmTiling tiling = ladder[rung];
  // This has as many weights in flight, and loads half as much input. Groups
  // that are far above the mean also take fewer tiles.
  if (&ladder == &kDirect && rung == 1 && llvm::all_of(chain, hasManyWeights)) {
    int blocks = shape.getMinBlocks();
    return {/*rows=*/128, /*consumers=*/2 / blocks, blocks};
  }
  // Only in the last tiling does a group have several tiles. They can share
  // their weights, and lose little by rounding its rows up to 64.
  bool isLast = rung + 1 == int(kDirect.size());
  tiling.upright = isLast;
  tiling.multicast = isLast && shape.isDirect() && shape.architecture.hasTMA &&
                     shape.getBoxPairing();
  if (shape.getMinBlocks() == 2) {
    tiling.blocks = 2;
    tiling.consumers = std::min(tiling.consumers, 2);
  }
  return tiling;
}

/// Returns the plan with the longest steps that still has enough stages.
static std::optional<GemmPlan> fit(const GemmShape &shape, GemmTiling tiling) {
  // Only some shapes can be upright; the others keep the rest of the tiling.
  if (tiling.upright &&
      errorToBool(GemmPlan::create(shape, tiling).takeError()))
    tiling.upright = false;
  constexpr int kEnoughStages = 4;
  for (int depth : {256, 128, 64}) {
    tiling.depth = depth;
    std::optional<GemmPlan> plan =
        expectedToOptional(GemmPlan::create(shape, tiling));
    if (plan && (plan->tiling.stages >= kEnoughStages || depth == 64))
      return plan;
  }
  return std::nullopt;
}

/// An early start fills the last wave of the GEMM `before`. That pays where its
/// tiles are large, or too slowly decoded to use all of memory's bandwidth.
static bool gainsByEarlyStart(const GemmPlan &before, const GemmShape &shape,
                              int rung) {
  bool hasKernelBetween = shape.inputFormat && !before.convertsResult;
  // With ping-pong, the loader would wait for each epilogue to report it.
  if (hasKernelBetween || before.tiling.multicast || before.tiling.pingPong)
    return false;
  return shape.decodes() ? rung <= 1 : before.tiling.rows > 64;
}

/// Takes fewer than `rows` if those do not fit.
static GemmRegime planRung(ArrayRef<GemmShape> shapes, int rung, int rows) {
  GemmRegime regime{INT64_MAX};
  for (const GemmShape &shape : shapes) {
    GemmTiling tiling = getTiling(shapes, shape, rung);
    tiling.rows = rows;
    bool isShallow = isShallowAt(shape, shape.depth);
    tiling.pingPong |= shape.isDirect() && shape.architecture.hasWgmma &&
                       isShallow && rung > 1;
    bool follows = !regime.plans.empty() && shape.architecture.overlapsLaunches;
    tiling.early =
        follows && gainsByEarlyStart(regime.plans.back(), shape, rung);
    if (follows && rung == 0 && !shape.decodes()) {
      // Blocks that start while the GEMM before still runs would hoard the
      // tiles.
      tiling.dynamic = false;
      // With one tile a block, most weights have arrived when the input does.
      if (isShallow)
        tiling.consumers = std::max(tiling.consumers, 2);
    }
    std::optional<GemmPlan> plan = fit(shape, tiling);
    if (!plan)
      return planRung(shapes, rung, rows - 16);
    regime.plans.push_back(*plan);
  }
  return regime;
}

/// Returns the most rows at which nearly every group fits a tile of `plan`.
static I64 getRowsThatFit(const GemmPlan &plan) {
  // Group sizes are about Poisson. This solves mean + 2 sqrt(mean) = rows.
  double root = std::sqrt(plan.tiling.rows + 1) - 1;
  return plan.getGroups() * static_cast<int64_t>(root * root);
}

/// Returns the fewest rows at which `plan` has a tile for each multiprocessor.
static I64 getRowsThatFill(const GemmPlan &plan) {
  I64 columnTiles = ceilDiv(plan.getColumns(), plan.getTileColumns());
  I64 rowTiles = ceilDiv(plan.architecture.multiprocessors, columnTiles);
  I64 rows = rowTiles * plan.tiling.rows;
  return select(rowTiles <= plan.getGroups(), 0, rows);
}

I64 mlir::moe::kernels::getMaxRows(ArrayRef<GemmRegime> regimes, size_t index) {
  if (index + 1 == regimes.size())
    return INT64_MAX;
  const GemmPlan &from = regimes[index].plans.front();
  if (index == 0) {
    // The second tiling of decoded weights is for more rows, and no faster.
    bool lastsWhileItFits = from.decodes() && from.architecture.hasWgmma;
    return lastsWhileItFits ? getRowsThatFit(from)
                            : from.getGroups() * kFewRows;
  }
  I64 rows = getMaxRows(regimes, index - 1) + 1;
  rows = max(rows, getRowsThatFit(from));
  return max(rows, getRowsThatFill(regimes[index + 1].plans.front()));
}

/// Returns the most rows at which `plan` takes one wave, as long as each group
/// fits a tile.
static int64_t getRowsInOneWave(const GemmPlan &plan) {
  int64_t rowTiles = plan.architecture.multiprocessors / plan.getColumnTiles();
  return rowTiles < plan.groups ? rowTiles : INT64_MAX;
}

/// A multiprocessor takes the longer to decode a tile the more consumers share
/// it. Returns a plan with fewer than `wide` in which `rows` take one wave.
static std::optional<GemmPlan> findNarrowPlan(const GemmPlan &wide,
                                              int64_t rows) {
  if (!wide.decodes() || !wide.architecture.hasWgmma)
    return std::nullopt;
  GemmTiling tiling = wide.tiling;
  tiling.stages = 0;
  for (int consumers : seq(1, wide.tiling.consumers)) {
    tiling.consumers = consumers;
    std::optional<GemmPlan> plan = fit(wide, tiling);
    if (plan && rows <= getRowsInOneWave(*plan))
      return plan;
  }
  return std::nullopt;
}

/// Returns what takes the place of `regime` from `rows` on, if anything does.
static std::optional<GemmRegime> findNarrowRegime(GemmRegime regime,
                                                  int64_t rows) {
  bool isNarrow = false;
  for (GemmPlan &plan : regime.plans) {
    if (std::optional<GemmPlan> narrow = findNarrowPlan(plan, rows)) {
      plan = *narrow;
      regime.maxRows = std::min(regime.maxRows, getRowsInOneWave(plan));
      isNarrow = true;
    }
  }
  // There is hardly a last wave to fill, and a counter would only add latency.
  for (GemmPlan &plan : drop_begin(regime.plans))
    plan.tiling.early = plan.tiling.dynamic = false;
  return isNarrow ? std::optional(regime) : std::nullopt;
}

/// Gives the first of `regimes` only the rows that no narrower one serves.
static void addNarrowRegimes(SmallVectorImpl<GemmRegime> &regimes) {
  GemmRegime wide = regimes.front();
  int64_t step = wide.plans.front().rowStep;
  auto *place = regimes.begin();
  for (int64_t rows = step; rows <= wide.maxRows;) {
    std::optional<GemmRegime> narrow = findNarrowRegime(wide, rows);
    if (!narrow)
      return;
    place = regimes.insert(place, *narrow) + 1;
    rows = alignTo(narrow->maxRows + 1, step);
  }
  if (place != regimes.begin())
    regimes.erase(place);
}

static SmallVector<GemmRegime, 4> chooseRegimes(ArrayRef<GemmShape> shapes) {
  SmallVector<GemmRegime, 4> regimes;
  for (int rung = 0; rung < int(kDirect.size()); ++rung) {
    int rows = INT_MAX;
    for (const GemmShape &shape : shapes)
      rows = std::min(rows, getTiling(shapes, shape, rung).rows);
    GemmRegime next = planRung(shapes, rung, rows);
    if (rung > 0) {
      const GemmPlan &from = regimes.back().plans.front();
      const GemmPlan &to = next.plans.front();
      // A wider tile would be the same, or half empty.
      if (to.tiling.rows <= from.tiling.rows &&
          to.getColumnTiles() == from.getColumnTiles())
        break;
    }
    regimes.push_back(next);
  }
  if (shapes.front().dynamic)
    return regimes;
  for (auto [index, regime] : enumerate(regimes))
    regime.maxRows = *getMaxRows(regimes, index).getLiteral();
  addNarrowRegimes(regimes);
  return regimes;
}

static Expected<GemmRegime> forceRegime(ArrayRef<GemmShape> shapes,
                                        StringRef forced) {
  SmallVector<StringRef> texts;
  forced.split(texts, '/');
  if (texts.size() > 2)
    return createStringError(
        "expected one tiling, or one for each of two GEMMs");
  GemmRegime regime{INT64_MAX, {}, /*isForced=*/true};
  for (auto [i, shape] : enumerate(shapes)) {
    Expected<GemmTiling> tiling =
        GemmTiling::parse(texts[std::min(i, texts.size() - 1)]);
    if (!tiling)
      return tiling.takeError();
    if (i > 0 && tiling->rows != regime.plans.front().tiling.rows)
      return createStringError(
          "expected the same 'rows' for all GEMMs of a layer");
    Expected<GemmPlan> plan = GemmPlan::create(shape, *tiling);
    if (!plan)
      return plan.takeError();
    regime.plans.push_back(*plan);
  }
  return regime;
}

Expected<SmallVector<GemmRegime, 4>>
mlir::moe::kernels::planGemms(ArrayRef<GemmShape> shapes, StringRef forced) {
  if (forced.empty())
    return chooseRegimes(shapes);
  Expected<GemmRegime> regime = forceRegime(shapes, forced);
  if (!regime)
    return regime.takeError();
  return SmallVector<GemmRegime, 4>{*regime};
}
