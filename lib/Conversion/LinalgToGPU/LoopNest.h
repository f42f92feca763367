//===- LoopNest.h - How a linalg op is spread over threads ------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOGPU_LOOPNEST_H
#define MOE_LIB_CONVERSION_LINALGTOGPU_LOOPNEST_H

#include "moe/Kernels/Emitter/Math.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::moe::kernels {

/// The plan for one linalg op on buffers. Loops go by their position in the op.
class LoopNest {
public:
  /// Reports why, if no kernel can run `op`. Changes its body, so the op must
  /// be erased in the end.
  static std::optional<LoopNest> plan(linalg::LinalgOp op);

  /// Whether a block computes each result together, rather than one thread.
  bool isCooperative() const { return !combiners.empty(); }

  /// Returns how many steps the `loops` take in all, a vector at a time, if
  /// that is static.
  std::optional<int64_t> getStaticSteps(ArrayRef<unsigned> loops) const;

  /// Tells whether this can run in one kernel with `others`, where a block runs
  /// one iteration of the first `rowLoops` parallel loops of each.
  bool canShareRows(ArrayRef<LoopNest> others, unsigned rowLoops) const;

  /// Keeps a thread from taking several rows at once.
  void separateRows(unsigned rowLoops) {
    if (!isCooperative() && parallelLoops.size() == rowLoops)
      vectorLength = 1;
  }

  linalg::LinalgOp op;
  /// Takes what the op's body does, each loop's index, and its captures.
  ScalarFunction body;
  /// Each from the outermost in memory to the innermost.
  SmallVector<unsigned> parallelLoops, reductionLoops;
  /// For each output of a cooperative nest, the op that joins two partial ones.
  SmallVector<Operation *> combiners;
  /// A thread takes `vectorLength` iterations of this loop at once.
  unsigned vectorLoop = 0;
  int vectorLength = 1;

private:
  /// A use of a buffer, whose map is null if the body picks the elements.
  struct Access {
    Value buffer;
    AffineMap map;
    bool isWrite;
  };

  LoopNest(linalg::LinalgOp op, ScalarFunction body)
      : op(op), body(std::move(body)) {}
  void spreadLoops();
  bool staysInRow(const Access &access, unsigned rowLoops) const;

  SmallVector<Access> accesses;
  SmallVector<int64_t> staticExtents;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_CONVERSION_LINALGTOGPU_LOOPNEST_H
