//===- Device.cpp - Device memory, streams and timing ---------------------===//

#include "moe/Runtime/Device.h"

#include "Driver.h"
#include "Error.h"

#include <cstring>

using namespace moe::runtime;

/// Calls `body(driver)`, which returns a CUresult, with `device` current.
template <typename Body>
static MoeStatus onDevice(int32_t device, std::string_view action, Body body) {
  DeviceScope scope;
  MOE_RETURN_IF_FAILED(scope.enter(device));
  Driver &driver = Driver::get();
  return driver.check(body(driver), action);
}

MoeStatus moeDeviceGetCount(int32_t *count) {
  MOE_RETURN_IF_FAILED(checkNotNull(count, "count"));
  *count = 0;
  MOE_RETURN_IF_FAILED(Driver::get().checkAvailable());
  *count = Driver::get().getNumDevices();
  return MOE_STATUS_SUCCESS;
}

MoeStatus moeDeviceGetInfo(int32_t device, MoeDeviceInfo *info) {
  MOE_RETURN_IF_FAILED(checkNotNull(info, "info"));
  Driver &driver = Driver::get();
  Device *found = nullptr;
  MOE_RETURN_IF_FAILED(driver.getDevice(device, found));

  int l2CacheSize = 0;
  MOE_RETURN_IF_FAILED(driver.check(
      driver.cuDeviceGetAttribute(
          &l2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, found->handle),
      "get the cache size"));
  static_assert(sizeof(info->name) == sizeof(found->name));
  std::memcpy(info->name, found->name, sizeof(info->name));
  info->computeCapability = found->computeCapability;
  info->multiprocessorCount = found->multiprocessorCount;
  info->l2CacheSize = l2CacheSize;
  return driver.check(driver.cuDeviceTotalMem(&info->memorySize, found->handle),
                      "get the memory size");
}

MoeStatus moeDeviceAllocate(int32_t device, size_t size, void **pointer) {
  MOE_RETURN_IF_FAILED(checkNotNull(pointer, "pointer"));
  CUdeviceptr address = 0;
  MoeStatus status = onDevice(
      device, concat("allocate ", size, " bytes"), [&](Driver &driver) {
        return size ? driver.cuMemAlloc(&address, size) : CUDA_SUCCESS;
      });
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's convention.
  *pointer = reinterpret_cast<void *>(address);
  return status;
}

MoeStatus moeDeviceFree(int32_t device, void *pointer) {
  return onDevice(device, "free memory", [&](Driver &driver) {
    return pointer ? driver.cuMemFree(toDevicePointer(pointer)) : CUDA_SUCCESS;
  });
}

MoeStatus moeDeviceCopy(int32_t device, void *destination, const void *source,
                        size_t size, void *stream) {
  MOE_RETURN_IF_FAILED(onDevice(device, "copy memory", [&](Driver &driver) {
    return size ? driver.cuMemcpyAsync(toDevicePointer(destination),
                                       toDevicePointer(source), size,
                                       static_cast<CUstream>(stream))
                : CUDA_SUCCESS;
  }));
  return moeStreamSynchronize(device, stream);
}

MoeStatus moeDeviceFill(int32_t device, void *destination, uint8_t value,
                        size_t size, void *stream) {
  return onDevice(device, "fill memory", [&](Driver &driver) {
    return size ? driver.cuMemsetD8Async(toDevicePointer(destination), value,
                                         size, static_cast<CUstream>(stream))
                : CUDA_SUCCESS;
  });
}

MoeStatus moeStreamCreate(int32_t device, void **stream) {
  MOE_RETURN_IF_FAILED(checkNotNull(stream, "stream"));
  CUstream created = nullptr;
  MoeStatus status = onDevice(device, "create a stream", [&](Driver &driver) {
    return driver.cuStreamCreate(&created, CU_STREAM_DEFAULT);
  });
  *stream = created;
  return status;
}

MoeStatus moeStreamSynchronize(int32_t device, void *stream) {
  return onDevice(device, "finish the stream's work", [&](Driver &driver) {
    return driver.cuStreamSynchronize(static_cast<CUstream>(stream));
  });
}

MoeStatus moeStreamDestroy(int32_t device, void *stream) {
  return onDevice(device, "destroy a stream", [&](Driver &driver) {
    return stream ? driver.cuStreamDestroy(static_cast<CUstream>(stream))
                  : CUDA_SUCCESS;
  });
}

namespace {
/// A graph of some work between two events.
class TimedGraph {
public:
  explicit TimedGraph(CUstream stream) : stream(stream) {}
  TimedGraph(const TimedGraph &) = delete;
  TimedGraph &operator=(const TimedGraph &) = delete;
  ~TimedGraph();

  MoeStatus capture(MoeStatus (*enqueue)(void *), void *userData);
  MoeStatus run(double &seconds);

private:
  MoeStatus check(CUresult result) const {
    return driver.check(result, "time a graph");
  }
  MoeStatus record(CUevent event) const {
    // An external event is a node of the graph, not just a dependency.
    return check(
        driver.cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
  }

  Driver &driver = Driver::get();
  CUstream stream;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec instance = nullptr;
};
} // namespace

TimedGraph::~TimedGraph() {
  if (instance)
    driver.cuGraphExecDestroy(instance);
  if (graph)
    driver.cuGraphDestroy(graph);
  for (CUevent event : {start, stop})
    if (event)
      driver.cuEventDestroy(event);
}

MoeStatus TimedGraph::capture(MoeStatus (*enqueue)(void *), void *userData) {
  MOE_RETURN_IF_FAILED(check(driver.cuEventCreate(&start, CU_EVENT_DEFAULT)));
  MOE_RETURN_IF_FAILED(check(driver.cuEventCreate(&stop, CU_EVENT_DEFAULT)));
  MOE_RETURN_IF_FAILED(check(driver.cuStreamBeginCapture(
      stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)));
  MoeStatus status = record(start);
  if (!status)
    status = enqueue(userData);
  if (!status)
    status = record(stop);
  // The stream must leave capture mode even after a failure.
  CUresult ended = driver.cuStreamEndCapture(stream, &graph);
  return status ? status : check(ended);
}

MoeStatus TimedGraph::run(double &seconds) {
  MOE_RETURN_IF_FAILED(
      check(driver.cuGraphInstantiate(&instance, graph, /*flags=*/0)));
  MOE_RETURN_IF_FAILED(check(driver.cuGraphUpload(instance, stream)));
  MOE_RETURN_IF_FAILED(check(driver.cuGraphLaunch(instance, stream)));
  MOE_RETURN_IF_FAILED(check(driver.cuStreamSynchronize(stream)));
  float milliseconds = 0;
  MOE_RETURN_IF_FAILED(
      check(driver.cuEventElapsedTime(&milliseconds, start, stop)));
  seconds = milliseconds / 1e3;
  return MOE_STATUS_SUCCESS;
}

MoeStatus moeStreamTime(int32_t device, void *stream,
                        MoeStatus (*enqueue)(void *userData), void *userData,
                        double *seconds) {
  MOE_RETURN_IF_FAILED(checkNotNull(stream, "stream"));
  MOE_RETURN_IF_FAILED(
      checkNotNull(reinterpret_cast<void *>(enqueue), "enqueue"));
  MOE_RETURN_IF_FAILED(checkNotNull(seconds, "seconds"));
  DeviceScope scope;
  MOE_RETURN_IF_FAILED(scope.enter(device));
  TimedGraph graph(static_cast<CUstream>(stream));
  MOE_RETURN_IF_FAILED(graph.capture(enqueue, userData));
  return graph.run(*seconds);
}
