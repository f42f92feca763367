//===- Loaders.h - Bringing operands to shared memory -----------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_LOADERS_H
#define MOE_LIB_KERNELS_GEMM_LOADERS_H

#include "TileSchedule.h"
#include "moe/Kernels/Emitter/Async.h"
#include "moe/Kernels/Gemm.h"

namespace mlir::moe::kernels {

/// Fills one operand's part of every slot of the ring. The producer's first
/// warp runs the weights' loader, and its other three the input's.
class Loader {
public:
  virtual ~Loader();

  /// Returns how often the loader arrives at a slot's barrier.
  virtual int getArrivals() const = 0;
  /// Emits the loop over all of the block's tiles.
  virtual void run(TileSchedule &tiles, Ring &ring) = 0;
};

/// With an arity of 2, the tile holds eight gate rows, then the eight up rows
/// of the same columns, and so on; each thread then gets both values.
std::unique_ptr<Loader> createWeightLoader(Kernel &k, const GemmPlan &plan,
                                           const Gemm &gemm);
std::unique_ptr<Loader> createInputLoader(Kernel &k, const GemmPlan &plan,
                                          const Gemm &gemm);

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_LOADERS_H
