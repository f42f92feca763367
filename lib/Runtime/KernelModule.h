//===- KernelModule.h - Loading PTX into each context -----------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_KERNELMODULE_H
#define MOE_LIB_RUNTIME_KERNELMODULE_H

#include "Driver.h"
#include "moe/Runtime/ABI.h"

#include <cstdint>

namespace moe::runtime {

/// Gives kernel number `index` of `module` in the current context, which is on
/// `device`, ready for a launch with `sharedMemorySize` bytes. Takes no lock
/// once that has been done before.
MoeStatus getKernel(MoeKernelModule &module, int64_t index, int32_t device,
                    unsigned long long contextId, int sharedMemorySize,
                    CUfunction &function);

void unloadModule(MoeKernelModule &module);

} // namespace moe::runtime

#endif // MOE_LIB_RUNTIME_KERNELMODULE_H
