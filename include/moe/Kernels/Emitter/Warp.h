//===- Warp.h - Collectives of warps and blocks -----------------*- C++ -*-===//
//
// Every thread of the warp, or of the block, must reach these together.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_KERNELS_EMITTER_WARP_H
#define MOE_KERNELS_EMITTER_WARP_H

#include "moe/Kernels/Emitter/Kernel.h"

namespace mlir::moe::kernels {

constexpr int kAllLanes = -1;

enum class Reduction { Sum, Min, Max };

/// Returns the `value` of lane `source`.
I32 readLane(Kernel &k, I32 value, I32 source);

/// Gives every lane the reduction over the warp.
I32 reduceWarp(Kernel &k, Reduction kind, I32 value);
F32 reduceWarp(Kernel &k, Reduction kind, F32 value);

/// Returns the mask of the lanes that hold the same `value`.
I32 matchLanes(Kernel &k, I32 value);
I32 countOnes(Kernel &k, I32 mask);

/// True in one lane, which ptxas then knows to be alone.
Pred electLane(Kernel &k);

struct Scan {
  /// The reduction over all lower threads.
  I32 before;
  I32 total;
};

/// Scans `value`, which is not negative, over the block by Sum or Max.
Scan scanBlock(Kernel &k, Reduction kind, I32 value);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_EMITTER_WARP_H
