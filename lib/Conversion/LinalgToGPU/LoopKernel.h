//===- LoopKernel.h - Kernels that run linalg ops ---------------*- C++ -*-===//

#ifndef MOE_LIB_CONVERSION_LINALGTOGPU_LOOPKERNEL_H
#define MOE_LIB_CONVERSION_LINALGTOGPU_LOOPKERNEL_H

#include "LoopNest.h"
#include "moe/Kernels/Emitter/Host.h"

namespace mlir::moe::kernels {

/// Gives each vector of the results of `nest` to a thread.
void launchMap(Host &host, const LoopNest &nest);

/// Gives each iteration of the first `rowLoops` parallel loops to a block,
/// which runs the `nests` one after another.
void launchRows(Host &host, ArrayRef<LoopNest> nests, unsigned rowLoops);

} // namespace mlir::moe::kernels

#endif // MOE_LIB_CONVERSION_LINALGTOGPU_LOOPKERNEL_H
