//===- Communicator.h - Running a function on many ranks ----------*- C -*-===//
//
// A communicator joins the ranks of one group, which it numbers from 0: that is
// a rank's index. A function marked "collective" must be called by all of them,
// in the same order. One thread at a time may use a communicator, or a function
// that is connected to it.
//
// No wait for another rank lasts longer than the timeout, in seconds. After any
// failure of communication, the communicator can only be destroyed.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_RUNTIME_COMMUNICATOR_H
#define MOE_RUNTIME_COMMUNICATOR_H

#include "moe/Runtime/Function.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MoeCommunicator MoeCommunicator;

//===----------------------------------------------------------------------===//
// Engines
//===----------------------------------------------------------------------===//

/// Collective. For host memory, on Open MPI or MPICH. `group` lists ranks of
/// MPI_COMM_WORLD, or is null for all of them. If MPI has not been initialised,
/// this does so, and finalises it when the process exits with status 0.
MOE_EXPORT MoeStatus moeCommunicatorCreateMPI(const int32_t *group,
                                              int32_t numRanks, double timeout,
                                              MoeCommunicator **communicator);

/// NCCL's ncclUniqueId. One rank makes it, and tells the others by any means.
typedef struct MoeNCCLId {
  char bytes[128];
} MoeNCCLId;

MOE_EXPORT MoeStatus moeMakeNCCLId(MoeNCCLId *id);

/// Collective. For the memory of GPU `device`, on libnccl.so.2.
MOE_EXPORT MoeStatus moeCommunicatorCreateNCCL(const MoeNCCLId *id,
                                               int32_t index, int32_t numRanks,
                                               int32_t device, double timeout,
                                               MoeCommunicator **communicator);

/// A message to or from another rank. Two ranks list those between them in the
/// same order, and with the same sizes, which are not 0.
typedef struct MoeTransfer {
  void *data;
  size_t size;
  int32_t peer;
  int32_t isSend;
} MoeTransfer;

/// The caller's own transport for host memory. Each function returns when it is
/// done or has timed out, and reports failure by moeSetLastError.
typedef struct MoeEngine {
  void *state;
  /// Must start all transfers before it waits for any.
  MoeStatus (*exchange)(void *state, const MoeTransfer *transfers,
                        size_t count);
  /// Sums `count` floats over all ranks, in place.
  MoeStatus (*allReduce)(void *state, void *data, size_t count, MoeDType dtype);
} MoeEngine;

MOE_EXPORT MoeStatus moeCommunicatorCreate(const MoeEngine *engine,
                                           int32_t index, int32_t numRanks,
                                           MoeCommunicator **communicator);

/// Collective, unless it has failed. Its functions' work must be done, and no
/// CUDA graph that holds any may be left. Takes null.
MOE_EXPORT void moeCommunicatorDestroy(MoeCommunicator *communicator);

//===----------------------------------------------------------------------===//
// Communicators
//===----------------------------------------------------------------------===//

MOE_EXPORT int32_t moeCommunicatorGetIndex(const MoeCommunicator *communicator);
MOE_EXPORT int32_t
moeCommunicatorGetNumRanks(const MoeCommunicator *communicator);

/// Waits for the work on `stream`. If that takes longer than `timeout`, or a
/// peer has failed, aborts NCCL, which frees the stream, and returns an error.
/// For host memory there is nothing to wait for.
MOE_EXPORT MoeStatus moeCommunicatorWait(MoeCommunicator *communicator,
                                         void *stream, double timeout);

/// Collective. Joins all ranks' `data`, of `sizes[index]` bytes each, in
/// `gathered`. Both are host memory, whatever the engine. This is for set-up.
MOE_EXPORT MoeStatus moeCommunicatorGather(MoeCommunicator *communicator,
                                           const void *data,
                                           const size_t *sizes, void *gathered);

/// Tells later calls how many tokens each rank has. All ranks must be told
/// the same.
MOE_EXPORT MoeStatus moeCommunicatorSetTokenCounts(
    MoeCommunicator *communicator, const int64_t *counts, int32_t numRanks);

/// The bytes that runs of functions have given to the engine. A CUDA graph
/// counts once, when it is captured.
typedef struct MoeTraffic {
  /// To and from other ranks.
  uint64_t sent, received;
  /// In all-reduces, whose traffic is the engine's affair.
  uint64_t reduced;
} MoeTraffic;

MOE_EXPORT MoeTraffic
moeCommunicatorGetTraffic(const MoeCommunicator *communicator);

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

/// An input has [begin, end) of an axis of the single-device function's input.
/// Several ranges of one axis follow each other; an axis without any is whole.
typedef struct MoeShardRange {
  int64_t input, axis, begin, end;
} MoeShardRange;

/// What a function with collectives knows of its group.
typedef struct MoePartition {
  /// Lines that must be the same on all ranks.
  const char *agreement;
  const MoeShardRange *ranges;
  int32_t numRanges;
  int32_t index;
  int32_t numRanks;
  /// Nonzero if each rank has tokens of its own, rather than all the same.
  int32_t splitsTokens;
  /// Nonzero if a call must know every rank's number of tokens.
  int32_t needsTokenCounts;
} MoePartition;

/// Returns null for a function without collectives.
MOE_EXPORT const MoePartition *
moeFunctionGetPartition(const MoeFunction *function);

/// Collective. Fails on every rank unless their functions belong together.
/// Gives the function to query and run in place of `function`. It is valid as
/// long as both that and the communicator are.
MOE_EXPORT MoeStatus moeFunctionConnect(const MoeFunction *function,
                                        MoeCommunicator *communicator,
                                        const MoeFunction **connected);

/// Collective, and waits. Fails on every rank if any has invalid `inputs`,
/// whose data is not used, or if ranks that must have the same tokens differ in
/// their number. Sets the token counts, if the function needs them.
MOE_EXPORT MoeStatus moeFunctionShareSizes(const MoeFunction *connected,
                                           const MoeTensor *inputs,
                                           int32_t numInputs);

#ifdef __cplusplus
}
#endif

#endif // MOE_RUNTIME_COMMUNICATOR_H
