//===- GemmPlan.cpp - The plan of a grouped GEMM --------------------------===//

#include "moe/Kernels/GemmPlan.h"

#include "moe/Kernels/Emitter/Async.h"
#include "moe/Kernels/Emitter/Wgmma.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace mlir::moe::kernels;
using llvm::createStringError;
using llvm::Expected;

// What Hopper gives a block that has a multiprocessor to itself.
constexpr int kSharedBytes = 227 * 1024;
constexpr int kRegisters = 64 * 1024;
constexpr int kMaxMmaColumns = 256;

constexpr int kMaxStages = 32;
constexpr int kBarrierBytes = 1024;
/// What a consumer needs besides accumulators.
constexpr int kScalarRegisters = 32;
constexpr int kProducerRegisters = 56;

WeightStrides GemmShape::getWeightStrides() const {
  int64_t rows = gateLayout == GateLayout::Separate ? columns : arity * columns;
  int64_t row = transposed ? 1 : depth;
  bool interleaved = gateLayout == GateLayout::Interleaved;
  return {rows * depth, interleaved ? row : columns * row,
          interleaved ? 2 * row : row, transposed ? rows : 1};
}

Expected<GemmTiling> GemmTiling::parse(StringRef text) {
  GemmTiling tiling;
  int pingPong = tiling.pingPong, dynamic = tiling.dynamic;
  for (StringRef entry : llvm::split(text, ',')) {
    auto [key, value] = entry.split(':');
    int *field = llvm::StringSwitch<int *>(key.trim())
                     .Case("rows", &tiling.rows)
                     .Case("consumers", &tiling.consumers)
                     .Case("blocks", &tiling.blocks)
                     .Case("ping-pong", &pingPong)
                     .Case("dynamic", &dynamic)
                     .Case("stages", &tiling.stages)

                     .Default(nullptr);
    if (!field)
      return createStringError("unknown key '" + key +
                               "'; expected rows, consumers, blocks, "
                               "ping-pong, dynamic or stages");
    if (value.trim().getAsInteger(10, *field))
      return createStringError("expected an integer for '" + key +
                               "', but got '" + value + "'");
  }
  tiling.pingPong = pingPong != 0;
  tiling.dynamic = dynamic != 0;
  return tiling;
}

std::string GemmTiling::str() const {
  return llvm::formatv("rows:{0},consumers:{1},blocks:{2},ping-pong:{3},"
                       "dynamic:{4},stages:{5}",
                       rows, consumers, blocks, int(pingPong), int(dynamic),
                       stages);
}

int GemmPlan::getConsumerWeightRows() const { return tiling.blocks * kMmaRows; }

int64_t GemmPlan::getColumnTiles() const {
  return llvm::divideCeil(columns, getTileColumns());
}

int64_t GemmPlan::getSteps() const {
  return llvm::divideCeil(depth, kStepDepth);
}

int GemmPlan::getThreadCount() const {
  return (tiling.consumers + 1) * kWarpGroupSize;
}

int GemmPlan::getStagingPitch() const {
  // The padding spreads neighbouring rows over all banks.
  return getConsumerColumns() + kVectorLength;
}

static llvm::Error checkRanges(const GemmShape &shape,
                               const GemmTiling &tiling) {
  if (tiling.pingPong && tiling.consumers == 1)
    return createStringError("expected 2 'consumers' for 'ping-pong'");
  if (tiling.blocks == 1 && GemmPlan::getMinBlocks(shape) == 2)
    return createStringError(
        "expected 2 'blocks' for this layout of gate and up");
  struct Range {
    StringRef key;
    int value, min, max;
  };
  for (auto [key, value, min, max] :
       {Range{"rows", tiling.rows, 16, kMaxMmaColumns},
        Range{"consumers", tiling.consumers, 1, 2},
        Range{"blocks", tiling.blocks, 1, 2},

        Range{"stages", tiling.stages ? tiling.stages : 2, 2, kMaxStages}})
    if (value < min || value > max)
      return createStringError("expected '" + key + "' from " + Twine(min) +
                               " to " + Twine(max) + ", but got " +
                               Twine(value));
  if (tiling.rows % 16 != 0)
    return createStringError(
        "expected 'rows' to be a multiple of 16, but got " +
        Twine(tiling.rows));
  return llvm::Error::success();
}

/// Returns how TMA can pair up the weights, if it can address them at all.
static std::optional<Pairing> getBoxPairing(const GemmShape &shape) {
  auto ifAligned = [](int64_t count, Pairing pairing) {
    return count % GemmPlan::kVectorLength ? std::nullopt
                                           : std::optional(pairing);
  };
  if (shape.arity == 1)
    return ifAligned(shape.transposed ? shape.columns : shape.depth,
                     Pairing::Halves);
  if (shape.transposed)
    return shape.gateLayout == GateLayout::Interleaved
               ? ifAligned(2 * shape.columns, Pairing::Neighbours)
               : ifAligned(shape.columns, Pairing::Blocks);
  if (shape.gateLayout == GateLayout::Separate)
    return ifAligned(shape.depth, Pairing::Blocks);
  return ifAligned(std::gcd(shape.depth, shape.columns), Pairing::Halves);
}

int GemmPlan::getMinBlocks(const GemmShape &shape) {
  return getBoxPairing(shape) == Pairing::Blocks ? 2 : 1;
}

static void planLoads(GemmPlan &plan) {
  std::optional<Pairing> pairing = getBoxPairing(plan);
  plan.pairing = pairing.value_or(Pairing::Halves);
  plan.weightLoad = pairing ? LoadKind::Boxes : LoadKind::Elements;
  plan.inputLoad = plan.depth % GemmPlan::kVectorLength ? LoadKind::Elements
                   : plan.gathers                       ? LoadKind::Gather
                                                        : LoadKind::Boxes;
  // Small boxes load few rows beyond a tile; large ones need few instructions.

  plan.boxRows = plan.tiling.rows > 64 && plan.tiling.rows % 32 == 0 ? 32 : 16;
}

static llvm::Error planSharedMemory(GemmPlan &plan) {
  GemmTiling &tiling = plan.tiling;
  int available = kSharedBytes - kBarrierBytes;
  auto getStagesBeside = [&](int stagingRows) {
    int staging = tiling.consumers * stagingRows * plan.getStagingPitch() *
                  GemmPlan::kElementBytes;
    return std::min((available - staging) / plan.getStageBytes(), kMaxStages);
  };
  int most = getStagesBeside(16);
  int needed = tiling.stages ? tiling.stages : 2;
  if (most < needed)
    return createStringError("shared memory holds " + Twine(most) +
                             " stages of " + Twine(plan.getStageBytes()) +
                             " bytes, but " + Twine(needed) + " are needed");
  if (!tiling.stages)
    tiling.stages = most;
  plan.stagingRows = getStagesBeside(32) >= tiling.stages ? 32 : 16;
  return llvm::Error::success();
}

static llvm::Error planRegisters(GemmPlan &plan) {
  const GemmTiling &tiling = plan.tiling;
  int needed = plan.getConsumerWeightRows() * tiling.rows / kWarpGroupSize +
               kScalarRegisters;
  int available = llvm::alignDown(kRegisters / plan.getThreadCount(), 8);
  if (needed > available && tiling.consumers == 2) {
    // The producer gives up what it does not need.
    plan.producerRegisters = kProducerRegisters;
    available += (available - plan.producerRegisters) / tiling.consumers;
    plan.consumerRegisters = available;
  }
  available = std::min(available, 255);
  if (needed > available)
    return createStringError("a consumer needs " + Twine(needed) +
                             " registers, but has " + Twine(available));
  return llvm::Error::success();
}

Expected<GemmPlan> GemmPlan::create(const GemmShape &shape,
                                    const GemmTiling &tiling) {
  GemmPlan plan{shape, tiling};
  if (llvm::Error error = checkRanges(shape, tiling))
    return error;
  planLoads(plan);
  if (llvm::Error error = planSharedMemory(plan))
    return error;
  if (llvm::Error error = planRegisters(plan))
    return error;
  return plan;
}
