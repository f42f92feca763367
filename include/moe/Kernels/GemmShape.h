//===- GemmShape.h - What a GEMM's operands allow ---------------*- C++ -*-===//

#ifndef MOE_KERNELS_GEMMSHAPE_H
#define MOE_KERNELS_GEMMSHAPE_H

#include "moe/Dialect/MoEAttributes.h"
#include "moe/Kernels/Architecture.h"
#include "moe/Kernels/Emitter/Values.h"

namespace mlir::moe::kernels {

class Kernel;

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
  I64 group, part, column, depth;
};

/// Sizes that are left to run time, as the host's code has them.
struct DynamicSizes {
  I64 groups, columns, depth;
};

/// What is computed: `[rows, depth] x [groups, arity * columns, depth]`, giving
/// `[rows, columns]`.
struct GemmShape {
  /// The sizes for generated code: the host's, or that of the kernel `k`. They
  /// are literals unless they are `dynamic`.
  I64 getGroups() const { return dynamic ? dynamic->groups : groups; }
  I64 getColumns() const { return dynamic ? dynamic->columns : columns; }
  I64 getDepth() const { return dynamic ? dynamic->depth : depth; }
  I32 getColumns(Kernel &k) const;
  I32 getDepth(Kernel &k) const;
  WeightStrides getWeightStrides() const;
  WeightStrides getWeightStrides(Kernel &k) const;
  /// Returns how many scales of `format` a row has.
  I32 getScaleColumns(Kernel &k, FormatAttr format) const;
  /// Returns the row of a group's weights, or the element of its bias, that
  /// gives `column`. `part` is 1 for up.
  template <typename T>
  T getWeightRow(T part, T column) const {
    if (gateLayout == GateLayout::Interleaved)
      return column * 2 + part;
    return gateLayout == GateLayout::Halves ? part * columns + column : column;
  }
  /// Returns the rows that a tensor of weights has for each column.
  int getWeightParts() const {
    return gateLayout == GateLayout::Separate ? 1 : arity;
  }
  int64_t getWeightRowCount() const { return getWeightParts() * columns; }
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

  /// Returns how copies of 16 bytes, TMA's or others, can pair up the weights,
  /// if they can load them at all.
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
  /// The row count is a multiple of this.
  int64_t rowStep = 1;
  /// If the epilogue could convert the result for the next GEMM, the columns
  /// that it would need together; otherwise 0.
  int64_t resultBlock = 0;
  /// If set, `groups`, `columns` and `depth` serve only to plan, and must not
  /// reach generated code. They are typical sizes, with no factor of two that
  /// a real one may lack. Such a GEMM has arity 1 and converts nothing.
  std::optional<DynamicSizes> dynamic = {};
  Architecture architecture = {};
};

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_GEMMSHAPE_H
