//===- Call.h - The state of one query or run -------------------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_CALL_H
#define MOE_LIB_RUNTIME_CALL_H

#include "moe/Runtime/ABI.h"

#include <cstdint>

struct MoeCall {
  /// The first failure.
  MoeStatus status = MOE_STATUS_SUCCESS;
  int32_t device = MOE_DEVICE_CPU;

  /// These are set only for a run on a GPU, whose context is then current.
  unsigned long long contextId = 0;
  void *stream = nullptr;
};

#endif // MOE_LIB_RUNTIME_CALL_H
