//===- KernelBuilder.h - What the CPU's matmul kernels share ----*- C++ -*-===//
//
// An expert has few rows, so its weights are used only a few times each, and
// packing them would cost more than it saves. Each layout of the weights
// therefore has a kernel that reads them where they lie.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_CONVERSION_CPUCODEGEN_KERNELBUILDER_H
#define MOE_LIB_CONVERSION_CPUCODEGEN_KERNELBUILDER_H

#include "Matmul.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::moe {

/// The sums that a kernel holds at once: `rows` by `columns` vector registers.
struct TileShape {
  unsigned lanes;
  unsigned rows;
  unsigned columns;
};

/// The rows and columns whose sums are in registers together. Lists of sums are
/// in row-major order.
struct RegisterTile {
  ArrayRef<Value> rows;
  ArrayRef<Value> columns;
};

class KernelBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts before `op`.
  explicit KernelBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value constant(int64_t value);
  Value plus(Value index, int64_t offset);
  Value roundDown(Value index, int64_t multiple);
  Value dim(Value matrix, int64_t axis);
  Value zeros(VectorType type);

  /// Reads the elements from `matrix[row, column]` on as the f32 vector `type`.
  Value loadAsF32(Value matrix, Value row, Value column, VectorType type);

  /// Asks for `matrix[row, column]`, which need not exist, to be cached.
  void prefetch(Value matrix, Value row, Value column);

  void loop(Value begin, Value end, int64_t step,
            function_ref<void(Value index)> body);

  using TileBody = function_ref<void(ArrayRef<Value> indices)>;

  /// Covers the rows up to `end` with tiles of `count`. Spare rows are most of
  /// a small expert's work, so `body` is emitted for each number of them too.
  void forEachRowTile(Value end, unsigned count, TileBody body);

  /// Covers the columns from `begin` to `end` with tiles of `count` runs of
  /// `width`, which must divide their number. A tile that overhangs repeats the
  /// last run, which needs no second version of `body`.
  void forEachColumnTile(Value begin, Value end, unsigned count, unsigned width,
                         TileBody body);

  /// Adds each of the vectors `sums` to the run of `result` that starts at its
  /// row and column of `tile`. A repeated run is added once.
  void addToResult(Value result, const RegisterTile &tile, ValueRange sums);
};

/// Emits the kernel for weights [N, K].
void emitDotProducts(const Matmul &matmul, TileShape shape);

/// Emits the kernel for weights [K, N], which reads `band` rows at a time.
void emitOuterProducts(const Matmul &matmul, TileShape shape, unsigned band);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_CPUCODEGEN_KERNELBUILDER_H
