//===- Invocation.cpp - One function with its tensors in place ------------===//

#include "Invocation.h"

#include "moe/Runtime/Device.h"

#include "llvm/ADT/STLExtras.h"

#include <chrono>

using namespace mlir;
using namespace mlir::moe;
using llvm::Error;
using llvm::Expected;
using Clock = std::chrono::steady_clock;

Error mlir::moe::toError(MoeStatus status) {
  if (status == MOE_STATUS_SUCCESS)
    return Error::success();
  return llvm::createStringError(Twine(moeGetLastError()));
}

static int32_t countOf(ArrayRef<MoeTensor> views) {
  return static_cast<int32_t>(views.size());
}

static double getSecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Invocation::~Invocation() {
  for (void *pointer : gpuAllocations)
    moeDeviceFree(device, pointer);
  if (stream)
    moeStreamDestroy(device, stream);
}

Expected<void *> Invocation::allocateOnGPU(size_t size) {
  void *pointer = nullptr;
  if (Error error = toError(moeDeviceAllocate(device, size, &pointer)))
    return error;
  return gpuAllocations.emplace_back(pointer);
}

/// A view of `tensor`, or of a copy of it, on the device.
Expected<MoeTensor> Invocation::place(const HostTensor &tensor) {
  MoeTensor view = tensor.getView();
  if (!isOnGPU())
    return view;
  ArrayRef<char> bytes = tensor.getBytes();
  view.device = device;
  if (Error error = allocateOnGPU(bytes.size()).moveInto(view.data))
    return error;
  if (Error error = toError(
          moeDeviceCopy(device, view.data, bytes.data(), bytes.size(), stream)))
    return error;
  return view;
}

Error Invocation::allocateResults(Poison poison) {
  const MoeSignature *signature = moeFunctionGetSignature(function);
  ArrayRef<MoeTensorSpec> specs(signature->outputs, signature->numOutputs);
  SmallVector<int64_t> sizes;
  for (const MoeTensorSpec &spec : specs)
    sizes.append(spec.rank, 0);
  if (Error error = toError(moeFunctionGetOutputShapes(
          function, inputViews.data(), countOf(inputViews), sizes.data(),
          static_cast<int32_t>(sizes.size()))))
    return error;

  ArrayRef<int64_t> rest = sizes;
  for (const MoeTensorSpec &spec : specs) {
    Expected<HostTensor> result =
        HostTensor::allocate(spec.dtype, rest.take_front(spec.rank));
    if (!result)
      return result.takeError();
    rest = rest.drop_front(spec.rank);
    // As an integer, NaN's bytes are -1, which is a valid position.
    int byte = static_cast<int>(poison) ^ (isFloat(spec.dtype) ? 0 : 0x70);
    std::memset(result->getBytes().data(), byte, result->getBytes().size());
    results.push_back(std::move(*result));
  }
  for (const HostTensor &result : results)
    if (Error error = place(result).moveInto(resultViews.emplace_back()))
      return error;
  return Error::success();
}

Error Invocation::allocateWorkspace(Poison poison) {
  if (Error error = toError(moeFunctionGetWorkspaceSize(
          function, inputViews.data(), countOf(inputViews), &workspaceSize)))
    return error;
  auto byte = static_cast<uint8_t>(poison);
  if (isOnGPU()) {
    if (Error error = allocateOnGPU(workspaceSize).moveInto(workspace))
      return error;
    return toError(
        moeDeviceFill(device, workspace, byte, workspaceSize, stream));
  }

  Expected<HostTensor> bytes =
      HostTensor::allocate(MOE_DTYPE_I8, static_cast<int64_t>(workspaceSize));
  if (!bytes)
    return llvm::createStringError("the workspace: " +
                                   llvm::toString(bytes.takeError()));
  workspace = hostWorkspace.emplace(std::move(*bytes)).getData<char>();
  std::memset(workspace, byte, workspaceSize);
  return Error::success();
}

MoeStatus Invocation::enqueue() {
  return moeFunctionRun(function, inputViews.data(), countOf(inputViews),
                        resultViews.data(), countOf(resultViews), workspace,
                        workspaceSize, stream);
}

Error Invocation::run(ArrayRef<const HostTensor *> inputs, Poison poison) {
  if (isOnGPU())
    if (Error error = toError(moeStreamCreate(device, &stream)))
      return error;
  for (const HostTensor *input : inputs)
    if (Error error = place(*input).moveInto(inputViews.emplace_back()))
      return error;
  if (Error error = allocateResults(poison))
    return error;
  if (Error error = allocateWorkspace(poison))
    return error;
  if (Error error = toError(enqueue()))
    return error;
  if (!isOnGPU())
    return Error::success();

  for (auto [result, view] : llvm::zip_equal(results, resultViews))
    if (Error error =
            toError(moeDeviceCopy(device, result.getBytes().data(), view.data,
                                  result.getBytes().size(), stream)))
      return error;
  return toError(moeStreamSynchronize(device, stream));
}

Expected<double> Invocation::timeOneRun() {
  if (!isOnGPU()) {
    Clock::time_point start = Clock::now();
    if (Error error = toError(enqueue()))
      return error;
    return getSecondsSince(start);
  }

  // Several calls share the cost of starting the graph.
  constexpr int callsPerGraph = 16;
  auto enqueueCalls = [](void *self) {
    MoeStatus status = MOE_STATUS_SUCCESS;
    for (int i = 0; i < callsPerGraph && status == MOE_STATUS_SUCCESS; ++i)
      status = static_cast<Invocation *>(self)->enqueue();
    return status;
  };
  double seconds = 0;
  if (Error error =
          toError(moeStreamTime(device, stream, enqueueCalls, this, &seconds)))
    return error;
  return seconds / callsPerGraph;
}

Expected<Timing> Invocation::benchmark() {
  constexpr size_t leastSamples = 3, mostSamples = 1000;
  std::vector<double> times;
  Clock::time_point start = Clock::now();
  while (times.size() < leastSamples ||
         (times.size() < mostSamples && getSecondsSince(start) < 1))
    if (Error error = timeOneRun().moveInto(times.emplace_back()))
      return error;
  llvm::sort(times);
  return Timing{times[times.size() / 2], times.size()};
}
