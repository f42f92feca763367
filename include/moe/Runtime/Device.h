//===- Device.h - Device memory, streams and timing ---------------*- C -*-===//
//
// Just enough of CUDA for a program that has no other binding to it. `device`
// is a CUDA ordinal; no function changes the thread's current context.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_RUNTIME_DEVICE_H
#define MOE_RUNTIME_DEVICE_H

#include "moe/Runtime/Status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MoeDeviceInfo {
  char name[256];
  /// 10 * major + minor: 90 for Hopper.
  int32_t computeCapability;
  int32_t multiprocessorCount;
  size_t memorySize;
  size_t l2CacheSize;
} MoeDeviceInfo;

/// Without a driver or a device, gives 0 and returns MOE_STATUS_NO_DRIVER.
MOE_EXPORT MoeStatus moeDeviceGetCount(int32_t *count);
MOE_EXPORT MoeStatus moeDeviceGetInfo(int32_t device, MoeDeviceInfo *info);

/// A size of 0 gives a null pointer, which may be freed.
MOE_EXPORT MoeStatus moeDeviceAllocate(int32_t device, size_t size,
                                       void **pointer);
MOE_EXPORT MoeStatus moeDeviceFree(int32_t device, void *pointer);

/// Copies between host and device memory in any direction, after the work on
/// `stream`, and waits for the copy.
MOE_EXPORT MoeStatus moeDeviceCopy(int32_t device, void *destination,
                                   const void *source, size_t size,
                                   void *stream);

/// Queues on `stream` the setting of `size` bytes to `value`.
MOE_EXPORT MoeStatus moeDeviceFill(int32_t device, void *destination,
                                   uint8_t value, size_t size, void *stream);

MOE_EXPORT MoeStatus moeStreamCreate(int32_t device, void **stream);
MOE_EXPORT MoeStatus moeStreamSynchronize(int32_t device, void *stream);
MOE_EXPORT MoeStatus moeStreamDestroy(int32_t device, void *stream);

/// Captures as a CUDA graph what `enqueue(userData)` queues on `stream`, which
/// must not be the default stream. Runs the graph once, waits, and gives the
/// time that it took on the device, free of the host's launch overhead.
MOE_EXPORT MoeStatus moeStreamTime(int32_t device, void *stream,
                                   MoeStatus (*enqueue)(void *userData),
                                   void *userData, double *seconds);

#ifdef __cplusplus
}
#endif

#endif // MOE_RUNTIME_DEVICE_H
