//===- Driver.cpp - The CUDA driver, loaded on first use ------------------===//

#include "Driver.h"

#include "Error.h"

#include <dlfcn.h>

using namespace moe::runtime;

Driver &Driver::get() {
  // Never destroyed: executables may be freed while the process exits.
  static Driver *const driver = [] {
    auto *created = new Driver;
    created->loadError = created->load();
    return created;
  }();
  return *driver;
}

std::string Driver::load() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return concat("cannot load the CUDA driver: ", dlerror());

  const char *missing = nullptr;
  auto resolve = [&](auto *&function, const char *name) {
    function = reinterpret_cast<decltype(+function)>(dlsym(library, name));
    if (!function)
      missing = name;
  };
#define MOE_STRINGIFY(name) #name
#define MOE_RESOLVE(function) resolve(function, MOE_STRINGIFY(function));
  MOE_DRIVER_FUNCTIONS(MOE_RESOLVE)
#undef MOE_RESOLVE
#undef MOE_STRINGIFY
  if (missing)
    return concat("the CUDA driver has no ", missing,
                  "; it must support CUDA 12.8 or later");

  if (CUresult result = findDevices())
    return "cannot start the CUDA driver: " + describe(result);
  return devices.empty() ? "the CUDA driver sees no device" : "";
}

CUresult Driver::findDevices() {
  CUresult result = cuInit(0);
  auto succeeded = [&](CUresult next) {
    result = next;
    return result == CUDA_SUCCESS;
  };
  int count = 0;
  if (result != CUDA_SUCCESS || !succeeded(cuDeviceGetCount(&count)))
    return result;

  devices = std::vector<Device>(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Device &device = devices[ordinal];
    auto query = [&](int &value, CUdevice_attribute attribute) {
      return succeeded(cuDeviceGetAttribute(&value, attribute, device.handle));
    };
    int major = 0;
    int minor = 0;
    if (!succeeded(cuDeviceGet(&device.handle, ordinal)) ||
        !succeeded(cuDeviceGetName(device.name, sizeof(device.name) - 1,
                                   device.handle)) ||
        !query(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) ||
        !query(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) ||
        !query(device.multiprocessorCount,
               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
      return result;
    device.computeCapability = 10 * major + minor;
  }
  return CUDA_SUCCESS;
}

std::string Driver::describe(CUresult result) const {
  const char *name = nullptr;
  const char *reason = nullptr;
  if (cuGetErrorName(result, &name) || cuGetErrorString(result, &reason))
    return concat("CUDA error ", static_cast<int>(result));
  return concat(reason, " (", name, ")");
}

MoeStatus Driver::report(CUresult result, std::string_view action,
                         std::string_view details) const {
  MoeStatus status = result == CUDA_ERROR_OUT_OF_MEMORY
                         ? MOE_STATUS_OUT_OF_MEMORY
                         : MOE_STATUS_DRIVER_ERROR;
  return fail(status, "cannot ", action, ": ", describe(result),
              details.empty() ? "" : "\n", details);
}

MoeStatus Driver::checkAvailable() const {
  return loadError.empty() ? MOE_STATUS_SUCCESS
                           : fail(MOE_STATUS_NO_DRIVER, loadError);
}

MoeStatus Driver::getDevice(int32_t ordinal, Device *&device) {
  MOE_RETURN_IF_FAILED(checkAvailable());
  if (ordinal < 0 || ordinal >= getNumDevices())
    return invalidArgument("there is no GPU ", ordinal,
                           "; the CUDA driver sees ", getNumDevices());
  device = &devices[ordinal];
  return MOE_STATUS_SUCCESS;
}

MoeStatus Driver::getPrimaryContext(Device &device, CUcontext &context) {
  if (!device.primaryContext) {
    std::scoped_lock lock(retainMutex);
    if (!device.primaryContext) {
      RelaxedCaptureScope relaxed;
      MOE_RETURN_IF_FAILED(
          check(cuDevicePrimaryCtxRetain(&context, device.handle),
                "create a context"));
      device.primaryContext = context;
    }
  }
  context = device.primaryContext;
  return MOE_STATUS_SUCCESS;
}

MoeStatus DeviceScope::enter(int32_t ordinal) {
  Driver &driver = Driver::get();
  Device *device = nullptr;
  MOE_RETURN_IF_FAILED(driver.getDevice(ordinal, device));

  CUcontext context = nullptr;
  MOE_RETURN_IF_FAILED(driver.check(driver.cuCtxGetCurrent(&context),
                                    "get the current context"));
  CUdevice current = 0;
  if (!context || driver.cuCtxGetDevice(&current) != CUDA_SUCCESS ||
      current != device->handle)
    return enterPrimary(ordinal);
  return driver.check(driver.cuCtxGetId(context, &contextId),
                      "identify the context");
}

MoeStatus DeviceScope::enterPrimary(int32_t ordinal) {
  Driver &driver = Driver::get();
  Device *device = nullptr;
  CUcontext context = nullptr;
  MOE_RETURN_IF_FAILED(driver.getDevice(ordinal, device));
  MOE_RETURN_IF_FAILED(driver.getPrimaryContext(*device, context));
  MOE_RETURN_IF_FAILED(
      driver.check(driver.cuCtxPushCurrent(context), "enter a context"));
  pushed = true;
  return driver.check(driver.cuCtxGetId(context, &contextId),
                      "identify the context");
}

DeviceScope::~DeviceScope() {
  CUcontext context = nullptr;
  if (pushed)
    Driver::get().cuCtxPopCurrent(&context);
}
