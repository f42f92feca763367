//===- Call.cpp - The functions that generated code calls -----------------===//

#include "Call.h"

#include "Driver.h"
#include "Error.h"
#include "KernelModule.h"
#include "ThreadPool.h"

#include <algorithm>
#include <cstring>
#include <limits>

using namespace moe::runtime;

static void substitute(std::string &text, std::string_view key, int64_t value) {
  size_t position = text.find(key);
  if (position != std::string::npos)
    text.replace(position, key.size(), std::to_string(value));
}

void moeCallCheck(MoeCall *call, int64_t condition, const char *message,
                  int64_t value0, int64_t value1) {
  if (condition || call->status)
    return;
  std::string text = message;
  substitute(text, "{0}", value0);
  substitute(text, "{1}", value1);
  call->status = invalidArgument(text);
}

void moeCallCopy(MoeCall *call, void *destination, const void *source,
                 int64_t size) {
  if (call->status || size == 0)
    return;
  if (call->device == MOE_DEVICE_CPU) {
    std::memmove(destination, source, size);
    return;
  }
  Driver &driver = Driver::get();
  call->status =
      driver.check(driver.cuMemcpyAsync(toDevicePointer(destination),
                                        toDevicePointer(source), size,
                                        static_cast<CUstream>(call->stream)),
                   "copy a tensor");
}

//===----------------------------------------------------------------------===//
// CPU
//===----------------------------------------------------------------------===//

int64_t moeCallGetThreadCount(MoeCall *call) {
  if (!call->status)
    call->status = checkNumThreads();
  return call->status ? 1 : moeGetNumThreads();
}

void moeCallParallelFor(MoeCall *call, int64_t count, MoeLoopBody body,
                        void *closure) {
  if (!call->status)
    call->status = checkNumThreads();
  if (!call->status)
    parallelFor(count, body, closure);
}

//===----------------------------------------------------------------------===//
// GPU
//===----------------------------------------------------------------------===//

int64_t moeCallGetMultiprocessorCount(MoeCall *call) {
  Device *device = nullptr;
  if (!call->status)
    call->status = Driver::get().getDevice(call->device, device);
  return device ? device->multiprocessorCount : 1;
}

void *moeCallGetData(MoeCall *call, MoeKernelModule *module) {
  void *data = nullptr;
  if (!call->status)
    call->status = getData(*module, call->device, call->contextId, data);
  return data;
}

static std::string formatSizes(const int64_t *sizes, int64_t count) {
  std::string text;
  for (int64_t i = 0; i < count; ++i)
    text += concat(i ? "x" : "", sizes[i]);
  return text;
}

/// Loads and stores only move elements, so just their size matters.
static CUtensorMapDataType getTensorMapType(int64_t elementSize) {
  switch (elementSize) {
  case 1:
    return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  case 2:
    return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  case 4:
    return CU_TENSOR_MAP_DATA_TYPE_UINT32;
  default:
    return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

static CUtensorMapSwizzle getSwizzle(int64_t boxRowBytes) {
  switch (boxRowBytes) {
  case 32:
    return CU_TENSOR_MAP_SWIZZLE_32B;
  case 64:
    return CU_TENSOR_MAP_SWIZZLE_64B;
  case 128:
    return CU_TENSOR_MAP_SWIZZLE_128B;
  default:
    return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

static MoeStatus encodeTensorMap(CUtensorMap &map, void *base,
                                 int64_t elementSize, int64_t rank,
                                 const int64_t *layout) {
  constexpr int64_t maxRank = 5;
  if (rank < 1 || rank > maxRank ||
      (elementSize != 1 && elementSize != 2 && elementSize != 4 &&
       elementSize != 8))
    return invalidArgument("a tensor map cannot have rank ", rank,
                           " and elements of ", elementSize, " bytes");
  const int64_t *sizes = layout;
  const int64_t *strides = sizes + rank;
  const int64_t *box = strides + rank - 1;
  if (std::find(sizes, sizes + rank, 0) != sizes + rank)
    return MOE_STATUS_SUCCESS;

  cuuint64_t driverSizes[maxRank] = {};
  cuuint64_t driverStrides[maxRank] = {};
  cuuint32_t driverBox[maxRank] = {};
  const cuuint32_t elementSteps[maxRank] = {1, 1, 1, 1, 1};
  std::copy_n(sizes, rank, driverSizes);
  std::copy_n(strides, rank - 1, driverStrides);
  std::copy_n(box, rank, driverBox);

  Driver &driver = Driver::get();
  if (CUresult result = driver.cuTensorMapEncodeTiled(
          &map, getTensorMapType(elementSize), rank, base, driverSizes,
          driverStrides, driverBox, elementSteps, CU_TENSOR_MAP_INTERLEAVE_NONE,
          getSwizzle(box[0] * elementSize), CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    return driver.report(result, concat("encode a tensor map (sizes ",
                                        formatSizes(sizes, rank), ", strides ",
                                        formatSizes(strides, rank - 1),
                                        ", box ", formatSizes(box, rank), ")"));
  return MOE_STATUS_SUCCESS;
}

void moeCallEncodeTensorMap(MoeCall *call, void *map, void *base,
                            int64_t elementSize, int64_t rank,
                            const int64_t *layout) {
  // The driver needs CUtensorMap's alignment, which `map` may lack.
  CUtensorMap aligned = {};
  if (!call->status)
    call->status = encodeTensorMap(aligned, base, elementSize, rank, layout);
  std::memcpy(map, &aligned, sizeof(aligned));
}

static std::string describeLaunch(const char *name,
                                  const MoeLaunchConfig &config) {
  return concat("launch ", name, " (grid ", formatSizes(config.grid, 3),
                ", block ", formatSizes(config.block, 3), ", ",
                config.sharedMemorySize, " bytes of shared memory)");
}

static MoeStatus launch(const MoeCall &call, MoeKernelModule &module,
                        int64_t kernel, const MoeLaunchConfig &config,
                        void **arguments) {
  const char *name = module.kernelNames[kernel];
  for (int64_t size : config.grid)
    if (size < 0 || size > std::numeric_limits<int32_t>::max())
      return invalidArgument("cannot ", describeLaunch(name, config),
                             ": the grid is out of range");

  CUfunction function = nullptr;
  MOE_RETURN_IF_FAILED(getKernel(module, kernel, call.device, call.contextId,
                                 static_cast<int>(config.sharedMemorySize),
                                 function));

  CUlaunchAttribute attributes[2] = {};
  CUlaunchConfig driverConfig = {};
  driverConfig.gridDimX = config.grid[0];
  driverConfig.gridDimY = config.grid[1];
  driverConfig.gridDimZ = config.grid[2];
  driverConfig.blockDimX = config.block[0];
  driverConfig.blockDimY = config.block[1];
  driverConfig.blockDimZ = config.block[2];
  driverConfig.sharedMemBytes = config.sharedMemorySize;
  driverConfig.hStream = static_cast<CUstream>(call.stream);
  driverConfig.attrs = attributes;
  // A cluster of one block is an ordinary launch.
  if (config.cluster[0] * config.cluster[1] * config.cluster[2] > 1) {
    CUlaunchAttribute &cluster = attributes[driverConfig.numAttrs++];
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim.x = config.cluster[0];
    cluster.value.clusterDim.y = config.cluster[1];
    cluster.value.clusterDim.z = config.cluster[2];
  }
  if (config.overlap) {
    CUlaunchAttribute &overlap = attributes[driverConfig.numAttrs++];
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
  }

  Driver &driver = Driver::get();
  if (CUresult result = driver.cuLaunchKernelEx(&driverConfig, function,
                                                arguments, /*extra=*/nullptr))
    return driver.report(result, describeLaunch(name, config));
  return MOE_STATUS_SUCCESS;
}

void moeCallLaunch(MoeCall *call, MoeKernelModule *module, int64_t kernel,
                   const MoeLaunchConfig *config, void **arguments) {
  if (!call->status && config->grid[0] && config->grid[1] && config->grid[2])
    call->status = launch(*call, *module, kernel, *config, arguments);
}
