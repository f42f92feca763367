//===- Function.h - Calling a compiled function -------------------*- C -*-===//
//
// A MoeFunction comes from moeExecutableGetFunction or, in an object or shared
// library compiled ahead of time, from `moe_function_<name>()`. Any number of
// threads may query and run one at the same time.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_RUNTIME_FUNCTION_H
#define MOE_RUNTIME_FUNCTION_H

#include "moe/Runtime/Status.h"
#include "moe/Runtime/Tensor.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MoeFunction MoeFunction;

typedef struct MoeSignature {
  const char *name;
  /// "cpu", or a chip such as "sm_90a".
  const char *target;
  const MoeTensorSpec *inputs;
  const MoeTensorSpec *outputs;
  int32_t numInputs;
  int32_t numOutputs;
  /// Nonzero if every dynamic size counts tokens, and each token's outputs
  /// follow from that token alone.
  int32_t hasIndependentTokens;
} MoeSignature;

MOE_EXPORT const MoeSignature *
moeFunctionGetSignature(const MoeFunction *function);

/// Checks `inputs`, whose data is not used, and writes the shapes of all
/// outputs to `sizes`, one after another. `numSizes` is the room in `sizes`: at
/// least the sum of the outputs' ranks.
MOE_EXPORT MoeStatus moeFunctionGetOutputShapes(const MoeFunction *function,
                                                const MoeTensor *inputs,
                                                int32_t numInputs,
                                                int64_t *sizes,
                                                int32_t numSizes);

/// Checks `inputs`, whose data is not used, and gives the bytes of workspace
/// that a run on all their tokens at once needs.
MOE_EXPORT MoeStatus moeFunctionGetWorkspaceSize(const MoeFunction *function,
                                                 const MoeTensor *inputs,
                                                 int32_t numInputs,
                                                 size_t *workspaceSize);

/// Computes `outputs` from `inputs`. All tensors and the workspace lie on one
/// device, and no output overlaps another tensor. The workspace may have any
/// alignment and contents, and belongs to this run until it finishes. If it is
/// smaller than moeFunctionGetWorkspaceSize says, a function with independent
/// tokens runs in chunks of them, and gives the same bits.
///
/// On a GPU the work is queued on `stream`, a CUstream or cudaStream_t, and the
/// call neither allocates nor waits, so a CUDA graph can capture it. On the CPU
/// `stream` is unused and the outputs are complete on return.
MOE_EXPORT MoeStatus moeFunctionRun(const MoeFunction *function,
                                    const MoeTensor *inputs, int32_t numInputs,
                                    const MoeTensor *outputs,
                                    int32_t numOutputs, void *workspace,
                                    size_t workspaceSize, void *stream);

/// Removes from every device the kernels of `function` and of the functions
/// compiled with it; a later run loads them again. None of them may be running
/// or be part of a CUDA graph that is still to be launched.
MOE_EXPORT void moeFunctionUnload(const MoeFunction *function);

/// Returns the number of threads that a run on the CPU uses: MOE_NUM_THREADS,
/// or else the number of CPUs that the process may run on. If the variable is
/// not a number from 1 to 4096 this is 0, and calls on the CPU fail.
MOE_EXPORT int32_t moeGetNumThreads(void);

#ifdef __cplusplus
}
#endif

#endif // MOE_RUNTIME_FUNCTION_H
