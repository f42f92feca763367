//===- Gemm.h - The grouped GEMM kernel -------------------------*- C++ -*-===//

#ifndef MOE_KERNELS_GEMM_H
#define MOE_KERNELS_GEMM_H

#include "moe/Kernels/Emitter/Math.h"
#include "moe/Kernels/GemmPlan.h"
#include "moe/Kernels/TileTable.h"

namespace mlir::moe::kernels {

/// `result[r] = activation(weights[g] * input[sourceRows[r]] + bias[g])`, for
/// each row r of each group g. Rows in no group are left alone.
struct Gemm {
  GemmShape getShape() const;

  Buffer input, weights, result;
  /// These three are optional.
  Buffer bias, sourceRows;
  const ScalarFunction *activation = nullptr;
};

/// Launches a chain of GEMMs over the same groups, each with the plan of the
/// regime that the row count falls in. `listTiles` launches what fills the
/// table; nothing may be launched between that and the chain.
void launchGemms(Host &host, ArrayRef<Gemm> gemms, ArrayRef<GemmRegime> regimes,
                 function_ref<void(const TileTable &)> listTiles);

} // namespace mlir::moe::kernels

#endif // MOE_KERNELS_GEMM_H
