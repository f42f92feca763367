//===- TensorBuilder.h - Shorthand for code on tensors ----------*- C++ -*-===//

#ifndef MOE_SUPPORT_TENSORBUILDER_H
#define MOE_SUPPORT_TENSORBUILDER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::moe {

using Sizes = SmallVector<OpFoldResult>;

/// Builds linalg ops and loops from lambdas, for tensors of any rank. A lambda
/// runs once, with this builder placed in the body of the new op.
class TensorBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  //===--------------------------------------------------------------------===//
  // Scalars
  //===--------------------------------------------------------------------===//

  Value index(int64_t value);
  Value index(OpFoldResult value);
  Value i32(int32_t value);
  Value i64(int64_t value);
  Value f32(float value);
  /// Has no bit set, even in a type without a zero.
  Value zero(Type type);

  /// Converts between floats, or between signed integers and `index`.
  Value convert(Value scalar, Type type);
  Value toF32(Value scalar) { return convert(scalar, getF32Type()); }
  Value toIndex(Value scalar) { return convert(scalar, getIndexType()); }
  Value bitcast(Value scalar, Type type);

  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// These test an f32.
  Value isZero(Value value);
  Value isInfinite(Value value);

  /// Returns whether 0 <= `integer` < `end`, whatever the width of `index`.
  Value isInRange(Value integer, Value end);

  /// Returns the number of points in an index space.
  Value product(ArrayRef<OpFoldResult> sizes);

  /// Returns the row-major position of `indices` in an index space.
  Value flatIndex(ValueRange indices, ArrayRef<OpFoldResult> sizes);

  /// Returns `compute()` if `condition` holds, and otherwise `fallback` without
  /// running it.
  Value computeIf(Value condition, function_ref<Value()> compute,
                  Value fallback);

  /// Like `computeIf`, for several values that otherwise stay as they are.
  SmallVector<Value> updateIf(Value condition, ValueRange values,
                              function_ref<SmallVector<Value>()> compute);

  //===--------------------------------------------------------------------===//
  // Tensors
  //===--------------------------------------------------------------------===//

  Sizes sizes(Value tensor);
  /// Returns the sizes of all axes but the last.
  Sizes leadingSizes(Value tensor);

  Value empty(ArrayRef<OpFoldResult> sizes, Type elementType);
  Value filled(ArrayRef<OpFoldResult> sizes, Value scalar);
  Value extract(Value tensor, ValueRange indices);
  Value insert(Value scalar, Value tensor, ValueRange indices);

  /// Returns the part of `sizes` at `offsets`, less its first `droppedAxes`
  /// axes, whose size must be 1.
  Value slice(Value tensor, ArrayRef<OpFoldResult> offsets,
              ArrayRef<OpFoldResult> sizes, unsigned droppedAxes = 0);

  /// Merges all but the last `keptAxes` axes into one, even if there are none.
  Value flatten(Value tensor, unsigned keptAxes = 0);

  /// Splits the first axis of `matrix` into `leadingSizes`, which may be none.
  Value unflatten(Value matrix, ArrayRef<OpFoldResult> leadingSizes);

  /// Returns i64 elements that count from 0 in row-major order.
  Value iota(ArrayRef<OpFoldResult> sizes);

  /// Rounds or widens each element.
  Value convertElements(Value tensor, Type elementType);

  //===--------------------------------------------------------------------===//
  // Structured ops
  //
  // An input of rank r is indexed by the first r loops, so one of lower rank is
  // broadcast along the trailing loops. `body` gets an element of each input.
  //===--------------------------------------------------------------------===//

  using ScalarBody = function_ref<Value(ValueRange elements)>;

  /// Returns a tensor of `sizes` whose elements are the results of `body`,
  /// converted to `elementType`.
  Value generate(ArrayRef<OpFoldResult> sizes, Type elementType,
                 ValueRange inputs, ScalarBody body);

  /// Replaces each element of `tensor` by the result of `body`, converted to
  /// its type. The old value is the last of the elements that `body` gets.
  Value update(Value tensor, ValueRange inputs, ScalarBody body);

  /// Folds `inputs` into `init` along loop `axis`, which `init` lacks. The
  /// running value is the last of the elements that `body` gets.
  Value reduce(ValueRange inputs, Value init, unsigned axis, ScalarBody body);

  /// Returns the position along `axis`, inside the body of a structured op.
  Value loopIndex(unsigned axis);
  /// Returns the positions along the first `numAxes` axes.
  SmallVector<Value> loopIndices(unsigned numAxes);

  //===--------------------------------------------------------------------===//
  // Loops
  //===--------------------------------------------------------------------===//

  using LoopBody =
      function_ref<SmallVector<Value>(ValueRange indices, ValueRange carried)>;

  /// Visits an index space in row-major order, carrying values along.
  SmallVector<Value> loop(ArrayRef<OpFoldResult> sizes, ValueRange inits,
                          LoopBody body);

  /// A part of a tensor, as `slice` takes it.
  struct Tile {
    Sizes offsets;
    Sizes sizes;
    unsigned droppedAxes = 0;
  };

  /// Updates disjoint tiles of `tensor` in parallel, one for each point of an
  /// index space. `locate` says where the tile lies, and `update` gives its
  /// new contents from the old.
  Value updateTiles(
      ArrayRef<OpFoldResult> sizes, Value tensor,
      function_ref<Tile(ValueRange indices)> locate,
      function_ref<Value(ValueRange indices, const Tile &tile, Value contents)>
          update);
};

} // namespace mlir::moe

#endif // MOE_SUPPORT_TENSORBUILDER_H
