//===- TopK.h - Gating of one token by one warp -----------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_ROUTING_TOPK_H
#define MOE_LIB_KERNELS_ROUTING_TOPK_H

#include "moe/Kernels/Routing.h"

namespace mlir::moe::kernels {

class TopK {
public:
  TopK(Kernel &k, const Gating &gating);

  /// Returns the largest block in which a thread has registers enough.
  static int getMaxThreads(const Gating &gating);

  /// Writes the weights and ids of `token`. Some lane passes each id to
  /// `chose`.
  void run(I32 token, function_ref<void(I32 id)> chose = nullptr);

private:
  SmallVector<F32> computeSoftmax(I32 token);
  /// Returns the expert of this lane's `index`-th score.
  I32 getExpert(int index) const { return k.lane + index * kWarpSize; }
  Pred isExpert(int index) const;

  Kernel &k;
  Ptr logits, weights, ids;
  int64_t expertCount, choiceCount;
  bool renormalize;
};

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_ROUTING_TOPK_H
