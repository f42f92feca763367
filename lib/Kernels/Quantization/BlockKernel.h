//===- BlockKernel.h - One pass over a blocked tensor -----------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_QUANTIZATION_BLOCKKERNEL_H
#define MOE_LIB_KERNELS_QUANTIZATION_BLOCKKERNEL_H

#include "Pieces.h"
#include "moe/Kernels/Quantization.h"

namespace mlir::moe::kernels {

/// What one kernel reads and writes. It reads `input` or, if that is null, the
/// codes. Where scales are not given, it computes them, and stores them if
/// there is a buffer. It stores `output` or, if that is null, any codes.
struct BlockPass : Quantization {
  StringRef name;
  BlockGrid grid;
  Cut cut;
  /// The type of the floats that a scale is for.
  Type floatType;
  Buffer output = {};
  /// Tables of ValueBounds, with `low` only for zero points. The first has one
  /// for each block, in place of the elements'. The second takes each piece's.
  Buffer knownRanges = {}, foundRanges = {};
  /// Whether parameters that are per matrix may have an axis of experts.
  bool hasExperts = false;
  /// Whether latency matters more than bandwidth.
  bool isSmall = false;
};

void launchBlockPass(Host &host, const BlockPass &pass);

inline int getFloatsPerRange(FormatAttr format) {
  return format.getZeroPoint() ? 2 : 1;
}

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_QUANTIZATION_BLOCKKERNEL_H
