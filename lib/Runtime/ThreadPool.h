//===- ThreadPool.h - Parallel loops on the CPU -----------------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_THREADPOOL_H
#define MOE_LIB_RUNTIME_THREADPOOL_H

#include "moe/Runtime/ABI.h"

#include <cstdint>

namespace moe::runtime {

/// Fails if MOE_NUM_THREADS is set to something unusable.
MoeStatus checkNumThreads();

/// Runs iterations [0, count) on the calling thread and the process's pool.
/// Loops of concurrent callers share the pool.
void parallelFor(int64_t count, MoeLoopBody body, void *closure);

} // namespace moe::runtime

#endif // MOE_LIB_RUNTIME_THREADPOOL_H
