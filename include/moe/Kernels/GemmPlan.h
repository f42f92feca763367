//===- GemmPlan.h - The plan of a grouped GEMM ------------------*- C++ -*-===//
//
// Every GEMM computes the transposed product: weight rows take wgmma's 64-row
// side and token rows its other, whose width each tile picks on the device. So
// a group's ragged end costs its own size, rounded up to eight rows.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_GEMMPLAN_H
#define MOE_KERNELS_GEMMPLAN_H

#include "moe/Dialect/MoEAttributes.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace mlir::moe::kernels {

/// Where the gate and up weights of a column lie.
enum class GateLayout { Halves, Interleaved, Separate };

/// How the gate and up values of a column meet in one thread.
enum class Pairing {
  /// Eight gate rows and their eight up rows make the 16 rows of a warp.
  Halves,
  /// A consumer's first block is gate rows, and its second their up rows.
  Blocks,
  /// They are neighbouring rows, which lanes exchange.
  Neighbours
};

/// In stored elements, which hold two codes if packed. `part` leads from gate
/// to up, if they are in one tensor.
struct WeightStrides {
  int64_t group, part, column, depth;
};

/// What is computed: `[rows, depth] x [groups, arity * columns, depth]`, giving
/// `[rows, columns]`.
struct GemmShape {
  WeightStrides getWeightStrides() const;
  /// Returns the row of a group's weights, or the element of its bias, that
  /// gives `column`. `part` is 1 for up.
  template <typename T>
  T getWeightRow(T part, T column) const {
    if (gateLayout == GateLayout::Interleaved)
      return column * 2 + part;
    return gateLayout == GateLayout::Halves ? part * columns + column : column;
  }
  int64_t getWeightRowCount() const {
    return gateLayout == GateLayout::Separate ? columns : arity * columns;
  }
  int getWeightBits() const {
    return weightFormat ? weightFormat.getBitWidth() : 16;
  }
  int getInputBytes() const { return inputFormat ? 1 : 2; }
  /// Converts a depth of the weights to stored elements.
  template <typename T>
  T toStored(T depth) const {
    return getWeightBits() == 4 ? depth / 2 : depth;
  }

  /// Tells whether the scales of `format`, which may be null, change with the
  /// depth. If not, they can wait for the epilogue.
  bool variesInDepth(FormatAttr format) const {
    return format && format.getScaleColumns(depth) > 1;
  }
  /// Returns what divides every depth at which they change, or 0.
  int64_t getScaleAlignment(FormatAttr format) const;

  /// Returns how TMA can pair up the weights, if it can load them at all.
  std::optional<Pairing> getBoxPairing() const;
  /// Returns the fewest blocks that a consumer can hold.
  int getMinBlocks() const {
    return getBoxPairing() == Pairing::Blocks ? 2 : 1;
  }
  /// Tells whether the tensor cores can multiply by codes of that format.
  bool canTakeInput(FormatAttr format) const;
  /// Tells whether weights reach the tensor cores through registers.
  bool decodes() const;
  /// Tells whether the tensor cores' sums are added up in f32, a block at a
  /// time. FP8 needs that even without scales, as they keep too few bits.
  bool promotes() const;
  bool isDirect() const { return !decodes() && !promotes(); }

  int64_t groups;
  int64_t columns;
  int64_t depth;
  /// 2 if each result is made of a gate and an up value.
  int arity = 1;
  /// Whether input rows are picked by index.
  bool gathers = false;
  /// Whether weights are `[groups, depth, arity * columns]`.
  bool transposed = false;
  GateLayout gateLayout = GateLayout::Halves;
  /// Null for 16-bit floats.
  FormatAttr weightFormat = {}, inputFormat = {};
  /// Whether each row has a factor of its own.
  bool scalesRows = false;
  /// If the epilogue could convert the result for the next GEMM, the columns
  /// that it would need together; otherwise 0.
  int64_t resultBlock = 0;
};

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
  int64_t getSteps() const;
  int getThreadCount() const;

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
  /// The input's scales that go with a stage.
  int getStageScales() const {
    return variesInDepth(inputFormat) ? tiling.rows * stepDepth / scaleDepth
                                      : 0;
  }
  /// The floats that the epilogues keep for their rows: a factor and a sum.
  int getRowTermCount() const { return tiling.consumers * tiling.rows * 2; }
  int getStagingColumns() const {
    return stagingConsumers * getConsumerColumns();
  }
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
};

/// The plans for a chain of GEMMs over the same rows, in one range of sizes.
/// They all have the same `tiling.rows`.
struct GemmRegime {
  /// The regime serves more rows than the one before it, and at most these.
  int64_t maxRows;
  llvm::SmallVector<GemmPlan, 2> plans;
};

/// Plans a chain of GEMMs for every row count. `forced`, if not empty, gives
/// the one tiling to use, or one for each GEMM, separated by '/'.
llvm::Expected<llvm::SmallVector<GemmRegime, 4>>
planGemms(llvm::ArrayRef<GemmShape> shapes, llvm::StringRef forced = {});

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_GEMMPLAN_H
