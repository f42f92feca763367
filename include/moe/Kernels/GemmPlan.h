//===- GemmPlan.h - The plan of a grouped GEMM ------------------*- C++ -*-===//
//
// Unless it is upright, a GEMM computes the transposed product: weight rows
// take wgmma's 64-row side and token rows its other, whose width each tile
// picks on the device. So a group's ragged end costs its own size, rounded up
// to 8 or 16 rows.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_GEMMPLAN_H
#define MOE_KERNELS_GEMMPLAN_H

#include "moe/Kernels/GemmShape.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace mlir::moe::kernels {

/// How a block divides the work.
struct GemmTiling {
  /// The most token rows in a tile.
  int rows = 32;
  /// Warp groups that multiply.
  int consumers = 1;
  /// The 64-row blocks of weights that each consumer holds.
  int blocks = 1;
  /// Whether consumers take whole tiles in turn, which hides their epilogues,
  /// rather than share each tile, which loads less.
  bool pingPong = false;
  /// Whether blocks take tiles from a counter, rather than in a fixed order.
  bool dynamic = true;
  /// The ring's length; 0 asks for as many stages as fit.
  int stages = 0;
  /// The most depth in a stage of decoded weights; 0 asks for the least.
  int depth = 0;
  /// Whether blocks work in pairs, and load once the weights that both need.
  bool multicast = false;
  /// Whether tokens take wgmma's 64-row side after all, and consumers share a
  /// tile by tokens. That is for FP8 with scales in blocks.
  bool upright = false;
  /// Whether a chain's second GEMM starts on a group once the first has
  /// finished that, and so fills the first's last wave.
  bool early = false;

  /// Reads a list such as "rows:128,consumers:2,ping-pong:1".
  static llvm::Expected<GemmTiling> parse(llvm::StringRef text);
  std::string str() const;
};

/// How an operand reaches shared memory.
enum class LoadKind {
  /// By TMA.
  Boxes,
  /// Row by row, with asynchronous 16-byte copies.
  Gather,
  /// Element by element: slow, but it needs no alignment.
  Elements
};

/// A tiling that has been checked against the hardware, and what follows.
struct GemmPlan : GemmShape {
  static llvm::Expected<GemmPlan> create(const GemmShape &shape,
                                         const GemmTiling &tiling);

  /// Of the results that pass through shared memory.
  static constexpr int kStagedBytes = 2;
  static constexpr int kMaxConsumers = 4;
  /// The first of each run of named barriers. All have one for each consumer.
  enum NamedBarrier {
    kRowTermsBarrier = 1,
    kStagingBarrier = kRowTermsBarrier + kMaxConsumers
  };

  /// The consumers that share a tile.
  int getTileConsumers() const {
    return tiling.pingPong ? 1 : tiling.consumers;
  }
  int getConsumerWeightRows() const;
  int getTileWeightRows() const {
    return getTileConsumers() * getConsumerWeightRows();
  }
  int getConsumerColumns() const { return getConsumerWeightRows() / arity; }
  int getTileColumns() const { return getTileWeightRows() / arity; }
  int64_t getColumnTiles() const;
  I32 getColumnTiles(Kernel &k) const {
    return ceilDiv(getColumns(k), getTileColumns());
  }
  I32 getSteps(Kernel &k) const { return ceilDiv(getDepth(k), stepDepth); }
  int getThreadCount() const;
  /// The producer's first warps load the weights, and the others the input.
  int getWeightWarps() const { return weightLoad == LoadKind::Gather ? 2 : 1; }
  /// Tells whether a step's products are still running when the next starts.
  bool overlapsSteps() const { return isDirect() && architecture.hasWgmma; }
  int getClusterSize() const { return tiling.multicast ? 2 : 1; }

  /// Tells whether each run of `rows` of a tile's weights shares its scales.
  bool haveOneScale(int rows) const;
  /// Tiles are this many token rows wide, or a multiple.
  int getWidthStep() const;

  /// A stage holds the weights, and then the token rows in panels, each one
  /// swizzled row deep.
  int getWeightRowBytes() const;
  int getWeightBytes() const {
    return getTileWeightRows() * getWeightRowBytes();
  }
  int getPanelDepth() const;
  int getPanelCount() const { return stepDepth / getPanelDepth(); }
  int getPanelOffset(int panel) const;
  int getStageBytes() const { return getPanelOffset(getPanelCount()); }
  /// The scales that go with a stage: the input's, and in an upright plan then
  /// one for each block of weights.
  int getStageScales() const;
  /// The floats that the epilogues keep for their rows: a factor and a sum.
  int getRowTermCount() const { return tiling.consumers * tiling.rows * 2; }
  /// The teams that stage their results apart, and the size of each.
  int getStagingTeams() const;
  int getStagingThreads() const;
  int getStagingColumns() const;
  /// Elements from one staged result row to the next.
  int getStagingPitch() const;

  GemmTiling tiling;
  LoadKind weightLoad, inputLoad;
  Pairing pairing;
  /// The depth that a stage holds.
  int stepDepth;
  /// Divides a step into runs within which no scale changes.
  int scaleDepth;
  /// The token rows of one TMA copy.
  int boxRows;
  /// Whether the epilogue converts the result for the next GEMM.
  bool convertsResult;
  /// The consumers that transpose their results together, and the rows that
  /// they take at a time.
  int stagingConsumers, stagingRows;
  /// Registers a thread after redistribution; 0 if there is none.
  int producerRegisters = 0, consumerRegisters = 0;
  /// Whether the epilogue's loads can stay in registers during the main loop.
  bool hasSpareRegisters;
};

/// The plans for a chain of GEMMs over the same rows, in one range of sizes.
/// They all have the same `tiling.rows`.
struct GemmRegime {
  /// The regime serves more rows than the one before it, and at most these.
  int64_t maxRows;
  llvm::SmallVector<GemmPlan, 2> plans;
  bool isForced = false;
};

/// Plans a chain of GEMMs for every row count. `forced`, if not empty, gives
/// the one tiling to use, or one for each GEMM, separated by '/'.
llvm::Expected<llvm::SmallVector<GemmRegime, 4>>
planGemms(llvm::ArrayRef<GemmShape> shapes, llvm::StringRef forced = {});

/// Returns the `maxRows` of one of the regimes that planGemms has chosen for
/// dynamic sizes, which only the host's code can tell.
I64 getMaxRows(llvm::ArrayRef<GemmRegime> regimes, size_t index);

/// Tells whether a tile's start and epilogue are much of its time. No more than
/// this of the depth's size decides on a plan.
Pred isShallow(const GemmShape &shape);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_GEMMPLAN_H
