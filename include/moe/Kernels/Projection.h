//===- Projection.h - Small dense matrix products ---------------*- C++ -*-===//
//
// A router's product has so few results that the GEMM kernel would leave most
// multiprocessors idle. Here a block takes a small tile, and its warps share
// the depth, reading straight from global memory.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_PROJECTION_H
#define MOE_KERNELS_PROJECTION_H

#include "moe/Kernels/Emitter/Kernel.h"

namespace mlir::moe::kernels {

/// `result[r] = weights * input[r] + bias`, for any sizes and float types.
struct Projection {
  /// The rows and the columns of a tile.
  static constexpr int kTileSize = 16;

  /// Returns the most rows for which launchProjection beats the GEMM kernel.
  int64_t getMaxProfitableRows() const;

  Buffer input, weights, result;
  /// Optional.
  Buffer bias;
  /// Whether `weights` is `[depth, columns]`.
  bool transposed = false;
};

void launchProjection(Host &host, const Projection &projection);

/// Waits for the previous kernel, and computes a projection of one to kTileSize
/// rows in a cluster of kMaxClusterBlocks. Its first block then runs `next`.
void projectInCluster(Kernel &k, const Projection &projection,
                      function_ref<void()> next);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_PROJECTION_H
