//===- MainLoop.h - Multiplying one tile ------------------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_MAINLOOP_H
#define MOE_LIB_KERNELS_GEMM_MAINLOOP_H

#include "WeightScales.h"
#include "moe/Kernels/Emitter/Wgmma.h"

namespace mlir::moe::kernels {

/// Takes a tile's steps from the ring, in one consumer, and multiplies them.
class MainLoop {
public:
  /// `weightScales` is null for floats. `inputScales` are those of all stages.
  MainLoop(Kernel &k, const GemmPlan &plan, Type operandType, Ring &ring,
           const WeightScales *weightScales, Ptr inputScales)
      : k(k), plan(plan), operandType(operandType), ring(ring),
        weightScales(weightScales), inputScales(inputScales) {}

  /// Multiplies the weights of the tile's `part`-th consumer, from
  /// `tile.firstColumn` on. The last wgmmas may still be running.
  Accumulator start(Tile tile, I32 part);
  Product finish(const Accumulator &sum);

  /// Returns where a row's input scale lies among those of a run of depth. A
  /// thread's rows of 16 are together.
  static I32 placeScale(I32 row) {
    return row / 16 * 16 + row % 8 / 2 * 4 + row / 8 % 2 * 2 + row % 2;
  }

private:
  /// A stage, as one consumer sees it.
  struct Stage {
    Slot slot;
    Ptr weights;
    MmaOperand input;
    /// The words of each block's codes, if they are decoded.
    SmallVector<SmallVector<I32>, 2> codes = {};
  };

  SmallVector<MmaTerm> getTerms(const Stage &stage, int block, int depth,
                                int length) const;
  Accumulator addDirectly(const Stage &stage, const Accumulator &sum) const;
  Accumulator addDecoded(const Stage &stage, int length, Accumulator sum) const;
  /// Returns the input's scales for the thread's columns.
  SmallVector<F32> loadInputScales(const Stage &stage, int depth,
                                   int steps) const;
  /// Takes one run of depth.
  Accumulator addPromoted(const Stage &stage, int depth, Accumulator sum) const;
  /// Takes the next stage, of which `length` is within the depth.
  Accumulator addStep(I32 step, int length, Accumulator sum);

  Kernel &k;
  const GemmPlan &plan;
  Type operandType;
  Ring &ring;
  const WeightScales *weightScales;
  Ptr inputScales;
  std::optional<StepScales> scales;
  /// Where the consumer's weights start in a stage.
  I32 ownWeights = 0;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_MAINLOOP_H
