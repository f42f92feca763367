//===- GemmPlan.h - The plan of a grouped GEMM ------------------*- C++ -*-===//
//
// Every GEMM computes the transposed product: weight rows take wgmma's 64-row
// side and token rows its other, whose width each tile picks on the device. So
// a group's ragged end costs its own size, rounded up to eight rows.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_GEMMPLAN_H
#define MOE_KERNELS_GEMMPLAN_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace mlir::moe::kernels {

/// Where the gate and up weights of a column lie.
enum class GateLayout { Halves, Interleaved, Separate };

/// In elements. `part` leads from gate to up, if they are in one tensor.
struct WeightStrides {
  int64_t group, part, column, depth;
};

/// What is computed: `[rows, depth] x [groups, arity * columns, depth]`, giving
/// `[rows, columns]`, from 16-bit floats.
struct GemmShape {
  WeightStrides getWeightStrides() const;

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

/// How the gate and up values of a column meet in one thread.
enum class Pairing {
  /// Eight gate rows and their eight up rows make the 16 rows of a warp.
  Halves,
  /// A consumer's first block is gate rows, and its second their up rows.
  Blocks,
  /// They are neighbouring rows, which lanes exchange.
  Neighbours
};

/// A tiling that has been checked against the hardware, and what follows.
struct GemmPlan : GemmShape {
  static llvm::Expected<GemmPlan> create(const GemmShape &shape,
                                         const GemmTiling &tiling);
  /// Returns the fewest blocks that a consumer can hold.
  static int getMinBlocks(const GemmShape &shape);

  static constexpr int kElementBytes = 2;
  /// The elements in 16 bytes, to which TMA needs rows aligned.
  static constexpr int kVectorLength = 8;
  /// The depth that one stage holds.
  static constexpr int kStepDepth = 64;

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

  /// A stage holds the weights, and then the token rows.
  int getWeightBytes() const {
    return getTileWeightRows() * kStepDepth * kElementBytes;
  }
  int getStageBytes() const {
    return getWeightBytes() + tiling.rows * kStepDepth * kElementBytes;
  }
  /// Elements from one staged result row to the next.
  int getStagingPitch() const;

  GemmTiling tiling;
  LoadKind weightLoad, inputLoad;
  Pairing pairing;
  /// The token rows of one TMA copy.
  int boxRows;
  /// The result rows that a consumer transposes at a time.
  int stagingRows;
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
