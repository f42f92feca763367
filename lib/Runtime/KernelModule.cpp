//===- KernelModule.cpp - Loading PTX into each context -------------------===//

#include "KernelModule.h"

#include "Error.h"

#include <iterator>
#include <memory>

using namespace moe::runtime;

namespace {
struct Kernel {
  CUfunction function = nullptr;
  /// The most dynamic shared memory that the driver has been told to allow.
  std::atomic<int> sharedMemoryLimit = 0;
};

/// A module in one context. MoeKernelModule::state heads a list of these, which
/// only grows while launches read it.
struct LoadedModule {
  int32_t device = 0;
  unsigned long long contextId = 0;
  CUmodule handle = nullptr;
  std::vector<Kernel> kernels;
  std::unique_ptr<LoadedModule> next;
};
} // namespace

/// Held for every change to a list or to a kernel's attributes.
static std::mutex updateMutex;

static LoadedModule *getHead(MoeKernelModule &module) {
  return static_cast<LoadedModule *>(
      __atomic_load_n(&module.state, __ATOMIC_ACQUIRE));
}

static LoadedModule *findLoaded(MoeKernelModule &module,
                                unsigned long long contextId) {
  LoadedModule *loaded = getHead(module);
  while (loaded && loaded->contextId != contextId)
    loaded = loaded->next.get();
  return loaded;
}

static MoeStatus compilePTX(const char *ptx, CUmodule &handle) {
  Driver &driver = Driver::get();
  std::string log(8192, '\0');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's convention.
  void *values[] = {log.data(), reinterpret_cast<void *>(log.size())};
  if (CUresult result = driver.cuModuleLoadDataEx(
          &handle, ptx, std::size(options), options, values))
    return driver.report(result, "load PTX", log.c_str());
  return MOE_STATUS_SUCCESS;
}

static MoeStatus findKernels(const MoeKernelModule &module,
                             LoadedModule &loaded) {
  Driver &driver = Driver::get();
  loaded.kernels = std::vector<Kernel>(module.numKernels);
  for (int32_t i = 0; i < module.numKernels; ++i) {
    const char *name = module.kernelNames[i];
    CUfunction &function = loaded.kernels[i].function;
    CUresult result =
        driver.cuModuleGetFunction(&function, loaded.handle, name);
    // Kernels that split L1 and shared memory differently cannot share an SM,
    // which would stop one from starting while the previous one finishes.
    if (result == CUDA_SUCCESS)
      result = driver.cuFuncSetAttribute(
          function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
          CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
    if (result != CUDA_SUCCESS)
      return driver.report(result, concat("load kernel ", name));
  }
  return MOE_STATUS_SUCCESS;
}

static MoeStatus load(MoeKernelModule &module, int32_t device,
                      unsigned long long contextId, LoadedModule *&result) {
  std::scoped_lock lock(updateMutex);
  result = findLoaded(module, contextId);
  if (result)
    return MOE_STATUS_SUCCESS;

  RelaxedCaptureScope relaxed;
  auto loaded = std::make_unique<LoadedModule>();
  loaded->device = device;
  loaded->contextId = contextId;
  MOE_RETURN_IF_FAILED(compilePTX(module.ptx, loaded->handle));
  if (MoeStatus status = findKernels(module, *loaded)) {
    Driver::get().cuModuleUnload(loaded->handle);
    return status;
  }
  loaded->next.reset(getHead(module));
  result = loaded.release();
  __atomic_store_n(&module.state, result, __ATOMIC_RELEASE);
  return MOE_STATUS_SUCCESS;
}

static MoeStatus allowSharedMemory(Kernel &kernel, const char *name, int size) {
  std::scoped_lock lock(updateMutex);
  if (size <= kernel.sharedMemoryLimit)
    return MOE_STATUS_SUCCESS;

  Driver &driver = Driver::get();
  RelaxedCaptureScope relaxed;
  if (CUresult result = driver.cuFuncSetAttribute(
          kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          size))
    return driver.report(
        result, concat("give ", size, " bytes of shared memory to ", name));
  kernel.sharedMemoryLimit = size;
  return MOE_STATUS_SUCCESS;
}

MoeStatus moe::runtime::getKernel(MoeKernelModule &module, int64_t index,
                                  int32_t device, unsigned long long contextId,
                                  int sharedMemorySize, CUfunction &function) {
  LoadedModule *loaded = findLoaded(module, contextId);
  if (!loaded)
    MOE_RETURN_IF_FAILED(load(module, device, contextId, loaded));
  Kernel &kernel = loaded->kernels[index];
  if (sharedMemorySize > kernel.sharedMemoryLimit)
    MOE_RETURN_IF_FAILED(
        allowSharedMemory(kernel, module.kernelNames[index], sharedMemorySize));
  function = kernel.function;
  return MOE_STATUS_SUCCESS;
}

void moe::runtime::unloadModule(MoeKernelModule &module) {
  std::unique_ptr<LoadedModule> list(static_cast<LoadedModule *>(
      __atomic_exchange_n(&module.state, nullptr, __ATOMIC_ACQ_REL)));
  for (LoadedModule *loaded = list.get(); loaded; loaded = loaded->next.get()) {
    // A context that is neither current nor primary may no longer exist. If it
    // does, the module goes when it goes.
    DeviceScope current;
    DeviceScope primary;
    bool isEntered = (!current.enter(loaded->device) &&
                      current.getContextId() == loaded->contextId) ||
                     (!primary.enterPrimary(loaded->device) &&
                      primary.getContextId() == loaded->contextId);
    if (!isEntered)
      continue;
    RelaxedCaptureScope relaxed;
    Driver::get().cuModuleUnload(loaded->handle);
  }
}
