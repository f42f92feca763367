//===- GemmKernel.h - The grouped GEMM kernel -------------------*- C++ -*-===//

#ifndef MOE_LIB_KERNELS_GEMM_GEMMKERNEL_H
#define MOE_LIB_KERNELS_GEMM_GEMMKERNEL_H

#include "InputConversion.h"

namespace mlir::moe::kernels {

/// One GEMM of a chain.
struct ChainLink {
  /// Its input has been converted.
  const Gemm &gemm;
  const GemmPlan &plan;
  Buffer rowSums;
  /// What takes the results, if the plan converts them.
  const InputConversion *next;
  int index;
};

/// Multiplies `rows` rows, which without a `table` are one group.
void launchGemm(Host &host, const ChainLink &link, const TileTable *table,
                I64 rows);

} // namespace mlir::moe::kernels

#endif // MOE_LIB_KERNELS_GEMM_GEMMKERNEL_H
