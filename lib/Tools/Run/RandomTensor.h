//===- RandomTensor.h - Seeded random inputs --------------------*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_RANDOMTENSOR_H
#define MOE_LIB_TOOLS_RUN_RANDOMTENSOR_H

#include "HostTensor.h"

namespace mlir::moe {

/// How the elements of a random tensor are drawn.
struct Distribution {
  enum class Kind : uint8_t {
    /// Floats with mean 0 and standard deviation `scale`.
    Normal,
    /// Floats in [0, scale).
    Uniform,
    /// Floats in [scale / 2, 3 * scale / 2).
    Near,
    /// Bytes of any value.
    Bytes,
    /// Integers in [0, limit), distinct within a row as far as they can be.
    Indices,
    /// The integers in [0, limit) once each, as far as they fit, and else -1.
    Map,
    /// Ascending integers that end at `limit`.
    Offsets,
  };

  Kind kind = Kind::Normal;
  double scale = 1;
  int64_t limit = 0;
};

/// Fills `tensor` with values that depend on `seed` and `stream` alone.
void fillRandom(HostTensor &tensor, const Distribution &distribution,
                uint64_t seed, uint64_t stream);

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_RANDOMTENSOR_H
