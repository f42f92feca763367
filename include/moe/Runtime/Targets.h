//===- Targets.h - Choosing the code for a device -----------------*- C -*-===//

#ifndef MOE_RUNTIME_TARGETS_H
#define MOE_RUNTIME_TARGETS_H

#include "moe/Runtime/Function.h"
#include "moe/Runtime/Status.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Of one function compiled for several targets, gives the newest that `device`
/// can run. If there is none, returns MOE_STATUS_UNSUPPORTED_DEVICE. Choosing
/// for MOE_DEVICE_CPU needs no driver.
MOE_EXPORT MoeStatus moeFunctionSelect(const MoeFunction *const *candidates,
                                       int32_t numCandidates, int32_t device,
                                       const MoeFunction **function);

#ifdef __cplusplus
}
#endif

#endif // MOE_RUNTIME_TARGETS_H
