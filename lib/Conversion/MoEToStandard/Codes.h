//===- Codes.h - Scalars to codes and scales, and back ----------*- C++ -*-===//
//
// Upstream cannot lower conversions to or from floats of 8 bits or fewer, so
// these are spelled out, and touch such floats only by bitcasts.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_CONVERSION_MOETOSTANDARD_CODES_H
#define MOE_LIB_CONVERSION_MOETOSTANDARD_CODES_H

#include "moe/Dialect/MoEAttributes.h"
#include "moe/Support/TensorBuilder.h"

namespace mlir::moe {

/// Rounds the f32 `value`, which has been scaled, and returns its code as i8.
Value encodeElement(TensorBuilder &b, Value value, FormatAttr format);

/// Returns the f32 value of the code in `byte`. If that holds two, the index
/// `column` says which.
Value decodeElement(TensorBuilder &b, Value byte, Value column,
                    FormatAttr format);

/// What a block's scale follows from, in f32.
struct BlockSummary {
  /// The greatest magnitude or, with zero points, the greatest less the least.
  Value extent;
  /// Null unless the format has one.
  Value globalScale;
  /// The type of the block's elements.
  Type inputType;
};

/// Returns the scale of a block, in the type in which it is stored.
Value computeScale(TensorBuilder &b, const BlockSummary &block,
                   FormatAttr format);

/// Returns the f32 value of a stored scale.
Value decodeScale(TensorBuilder &b, Value scale);

/// Returns the f32 `extent`, or the least that `clamped_max` allows.
Value clampExtent(TensorBuilder &b, Value extent);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_MOETOSTANDARD_CODES_H
