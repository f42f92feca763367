//===- OpLowering.h - One moe op as kernel launches -------------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_MOETOGPU_OPLOWERING_H
#define MOE_LIB_CONVERSION_MOETOGPU_OPLOWERING_H

#include "moe/Conversion/MoEToGPU/Passes.h"
#include "moe/Kernels/Emitter/Host.h"

namespace mlir::moe {

/// Replaces the moe op `op` by launches, or reports why it cannot. Ops must be
/// given in program order, since a gating op may wait for its first user.
LogicalResult lowerToLaunches(Operation *op, kernels::KernelLibrary &library,
                              const ConvertMoEToGPUPassOptions &options);

} // namespace mlir::moe

#endif // MOE_LIB_CONVERSION_MOETOGPU_OPLOWERING_H
