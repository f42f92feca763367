//===- Launcher.cpp - The usual call, with little time in Python ----------===//
//
// At a few tokens a layer takes tens of microseconds, so those of the host
// count. A Launcher makes the calls that need no copy and raise no error, and
// declines the rest, which the package then looks at more closely.
//
//===----------------------------------------------------------------------===//

#include "Native.h"

#include <vector>

using namespace moe::python;

namespace {
/// The table through which DLPack 1.3 shows a tensor without exporting it.
struct ExchangeAPI {
  static constexpr char capsuleName[] = "dlpack_exchange_api";

  uint32_t majorVersion, minorVersion;
  void *previousVersion, *allocate, *exportTensor, *importTensor;
  /// May be null. Returns nonzero with an exception set on failure.
  int (*viewTensor)(void *object, nb::dlpack::dltensor *view);
};

/// Serves one of the frameworks of _frameworks.py.
class Launcher {
public:
  explicit Launcher(nb::handle framework);

  /// Returns the results, or None if nothing was done. `findStream` takes the
  /// framework and a device.
  nb::object run(const Function &callee, const nb::tuple &inputs,
                 nb::handle out, nb::handle workspace,
                 nb::handle findStream) const;

private:
  /// The runtime's views of a call's tensors, and what keeps those valid.
  struct Views {
    std::vector<MoeTensor> tensors;
    std::vector<nb::object> owners;
  };

  /// Each of these returns whether the call can go on.
  bool addView(Views &views, nb::handle tensor) const;
  bool addViewByExchange(Views &views, nb::handle tensor) const;
  bool addDestination(Views &views, nb::handle tensor, const char *name) const;
  bool allocateResults(const MoeFunction *function, Views &views,
                       nb::list &results) const;

  nb::object framework, plainTypes, checkedView, checkReadable, willWrite;
  nb::str requiresGrad =
      nb::steal<nb::str>(PyUnicode_InternFromString("requires_grad"));
  const ExchangeAPI *exchange = nullptr;
};
} // namespace

Launcher::Launcher(nb::handle framework)
    : framework(nb::borrow(framework)),
      plainTypes(framework.attr("plain_types")),
      checkedView(framework.attr("checked_view")),
      checkReadable(framework.attr("check_readable")),
      willWrite(framework.attr("will_write")) {
  nb::object capsule = nb::getattr(framework.attr("tensor_type"),
                                   "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), ExchangeAPI::capsuleName))
    return;
  const auto *table = static_cast<const ExchangeAPI *>(
      PyCapsule_GetPointer(capsule.ptr(), ExchangeAPI::capsuleName));
  if (table->majorVersion == 1 && table->viewTensor)
    exchange = table;
}

bool Launcher::addViewByExchange(Views &views, nb::handle tensor) const {
  if (nb::getattr(tensor, requiresGrad, nb::none()).is(Py_True))
    checkReadable("", tensor);
  nb::dlpack::dltensor view;
  if (exchange->viewTensor(tensor.ptr(), &view))
    throw nb::python_error();
  std::optional<MoeDType> dtype = findDType(view.dtype);
  bool onGPU = view.device.device_type == nb::device::cuda::value;
  if (!dtype || (!onGPU && view.device.device_type != nb::device::cpu::value))
    return false;
  views.tensors.push_back({static_cast<char *>(view.data) + view.byte_offset,
                           view.shape, view.strides, view.ndim, *dtype,
                           onGPU ? view.device.device_id : MOE_DEVICE_CPU});
  return true;
}

bool Launcher::addView(Views &views, nb::handle tensor) const {
  if (PySequence_Contains(plainTypes.ptr(), tensor.type().ptr()) != 1)
    return false;
  try {
    if (exchange)
      return addViewByExchange(views, tensor);
    views.owners.push_back(checkedView(tensor));
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    return false;
  }
  views.tensors.push_back(nb::cast<const Tensor &>(views.owners.back()).view);
  return true;
}

bool Launcher::addDestination(Views &views, nb::handle tensor,
                              const char *name) const {
  if (!addView(views, tensor))
    return false;
  willWrite(name, tensor);
  return true;
}

bool Launcher::allocateResults(const MoeFunction *function, Views &views,
                               nb::list &results) const {
  const MoeSignature &signature = *moeFunctionGetSignature(function);
  constexpr int32_t maxSizes = 64;
  int64_t sizes[maxSizes];
  if (moeFunctionGetOutputShapes(function, views.tensors.data(),
                                 signature.numInputs, sizes, maxSizes))
    return false;
  const int64_t *shape = sizes;
  for (int32_t i = 0; i < signature.numOutputs; ++i) {
    const MoeTensorSpec &spec = signature.outputs[i];
    nb::object result = framework.attr("empty")(toTuple(shape, spec.rank),
                                                moeDTypeGetName(spec.dtype),
                                                views.tensors.front().device);
    results.append(result);
    if (!addView(views, result))
      return false;
    shape += spec.rank;
  }
  return true;
}

/// Returns nothing unless `tensor` is contiguous.
static std::optional<size_t> getByteSize(const MoeTensor &tensor) {
  int64_t count = 1;
  for (int32_t axis = tensor.rank - 1; axis >= 0; --axis) {
    if (tensor.strides && tensor.strides[axis] != count)
      return std::nullopt;
    count *= tensor.shape[axis];
  }
  return count * moeDTypeGetSize(tensor.dtype);
}

nb::object Launcher::run(const Function &callee, const nb::tuple &inputs,
                         nb::handle out, nb::handle workspace,
                         nb::handle findStream) const {
  const MoeFunction *function = callee.function;
  const MoeSignature &signature = callee.getSignature();
  int32_t numInputs = signature.numInputs, numOutputs = signature.numOutputs;
  if (numInputs == 0 || inputs.size() != static_cast<size_t>(numInputs))
    return nb::none();
  Views views;
  views.tensors.reserve(numInputs + numOutputs + 1);
  for (nb::handle input : inputs)
    if (!addView(views, input))
      return nb::none();
  int32_t device = views.tensors.front().device;

  nb::list results;
  if (out.is_none()) {
    if (!allocateResults(function, views, results))
      return nb::none();
  } else {
    if (nb::isinstance<nb::tuple>(out))
      results.extend(out);
    else
      results.append(out);
    if (results.size() != static_cast<size_t>(numOutputs))
      return nb::none();
    for (nb::handle result : results)
      if (!addDestination(views, result, "out"))
        return nb::none();
  }

  if (workspace.is_none()) {
    size_t size = 0;
    if (moeFunctionGetWorkspaceSize(function, views.tensors.data(), numInputs,
                                    &size))
      return nb::none();
    nb::object bytes =
        framework.attr("empty")(nb::make_tuple(size), "i8", device);
    views.owners.push_back(bytes);
    if (!addView(views, bytes))
      return nb::none();
  } else if (!addDestination(views, workspace, "workspace")) {
    return nb::none();
  }
  const MoeTensor &scratch = views.tensors.back();
  std::optional<size_t> size = getByteSize(scratch);
  if (!size || scratch.device != device)
    return nb::none();

  uintptr_t stream = device == MOE_DEVICE_CPU
                         ? 0
                         : nb::cast<uintptr_t>(findStream(framework, device));
  MoeStatus status = callWithoutGIL([&] {
    return moeFunctionRun(function, views.tensors.data(), numInputs,
                          views.tensors.data() + numInputs, numOutputs,
                          scratch.data, *size,
                          reinterpret_cast<void *>(stream));
  });
  if (status == MOE_STATUS_INVALID_ARGUMENT ||
      status == MOE_STATUS_INVALID_DTYPE)
    return nb::none();
  check(status);
  return numOutputs == 1 ? nb::object(results[0]) : nb::tuple(results);
}

void moe::python::defineLauncher(nb::module_ &module) {
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<nb::handle>())
      .def("run", &Launcher::run, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none(), nb::arg());
}
