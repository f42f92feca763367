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
  };

  SmallVector<MmaTerm> getTerms(Stage stage, int block, int depth,
                                int length) const;
  Accumulator addDirectly(Stage stage, const Accumulator &sum) const;
  Accumulator addDecoded(Stage stage, Accumulator sum) const;
  Accumulator addPromoted(Stage stage, Accumulator sum) const;

  Kernel &k;
  const GemmPlan &plan;
  Type operandType;
  Ring &ring;
  const WeightScales *weightScales;
  Ptr inputScales;
  std::optional<StepScales> scales;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_MAINLOOP_H
