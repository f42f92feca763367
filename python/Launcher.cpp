//===- Launcher.cpp - The usual call, with little time in Python ----------===//
//
// At a few tokens a layer takes tens of microseconds, so those of the host
// count. A Launcher makes the calls that need no copy and raise no error, and
// declines the rest, which the package then looks at more closely.
//
//===----------------------------------------------------------------------===//

#include "Native.h"

#include <memory>
#include <vector>

using namespace moe::python;

static nb::str intern(const char *text) {
  return nb::steal<nb::str>(PyUnicode_InternFromString(text));
}

namespace {
/// DLPack's DLManagedTensorVersioned.
struct ManagedTensor {
  struct Deleter {
    void operator()(ManagedTensor *tensor) const { tensor->destroy(tensor); }
  };

  uint32_t majorVersion, minorVersion;
  void *manager;
  void (*destroy)(ManagedTensor *self);
  uint64_t flags;
  nb::dlpack::dltensor view;
};

/// The table through which DLPack 1.3 shows a tensor without exporting it.
struct ExchangeAPI {
  static constexpr char kCapsuleName[] = "dlpack_exchange_api";

  uint32_t majorVersion, minorVersion;
  void *previousVersion;
  /// Returns nonzero on failure, which it tells `report`.
  int (*allocate)(nb::dlpack::dltensor *like, ManagedTensor **result,
                  void *context,
                  void (*report)(void *context, const char *kind,
                                 const char *message));
  void *exportTensor, *importTensor;
  /// May be null. Returns nonzero with an exception set on failure.
  int (*viewTensor)(void *object, nb::dlpack::dltensor *view);
  int (*getStream)(int32_t deviceType, int32_t device, void **stream);
};

/// Serves one of the frameworks of _frameworks.py.
class Launcher {
public:
  explicit Launcher(nb::handle framework);

  /// Returns the results, or None if nothing was done. `inputs` take the places
  /// of the ellipses in `bound`. `findStream` takes the framework and a device;
  /// it is certain to be called only while a CUDA graph is captured.
  nb::object run(const Function &callee, const nb::tuple &bound,
                 const nb::tuple &inputs, nb::handle out, nb::handle workspace,
                 nb::handle findStream) const;

private:
  /// The runtime's views of a call's tensors, and what keeps those valid.
  struct Views {
    std::vector<MoeTensor> tensors;
    std::vector<nb::object> owners;
    std::unique_ptr<ManagedTensor, ManagedTensor::Deleter> workspace;
  };

  /// Each of these returns whether the call can go on.
  bool addView(Views &views, nb::handle tensor) const;
  bool addViewByExchange(Views &views, nb::handle tensor) const;
  bool addInputs(Views &views, const nb::tuple &bound,
                 const nb::tuple &inputs) const;
  bool addWorkspaceByExchange(Views &views, size_t size) const;
  bool addWorkspace(Views &views, const MoeFunction *function,
                    nb::handle given) const;
  /// These return the results, or None if it cannot.
  nb::object takeResults(size_t count, nb::handle out, Views &views) const;
  nb::object allocateResults(const MoeFunction *function, Views &views) const;
  uintptr_t getStream(int32_t device, nb::handle findStream) const;

  nb::object framework, plainTypes, checkedView, checkReadable, willWrite,
      isCapturing;
  nb::str requiresGrad = intern("requires_grad"), empty = intern("empty"),
          byteType = intern("i8"), outName = intern("out"),
          workspaceName = intern("workspace"), isNegated = intern("is_neg"),
          lendsMemory = intern("lends_memory");
  const ExchangeAPI *exchange = nullptr;
};
} // namespace

Launcher::Launcher(nb::handle framework)
    : framework(nb::borrow(framework)),
      plainTypes(framework.attr("plain_types")),
      checkedView(framework.attr("checked_view")),
      checkReadable(framework.attr("check_readable")),
      willWrite(framework.attr("will_write")),
      isCapturing(framework.attr("is_capturing")) {
  nb::object capsule = nb::getattr(framework.attr("tensor_type"),
                                   "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), ExchangeAPI::kCapsuleName))
    return;
  const auto *table = static_cast<const ExchangeAPI *>(
      PyCapsule_GetPointer(capsule.ptr(), ExchangeAPI::kCapsuleName));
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
  // Only a part of a complex tensor can be a negated view, and none is bf16.
  bool mayBeNegated = *dtype == MOE_DTYPE_F16 || *dtype == MOE_DTYPE_F32 ||
                      *dtype == MOE_DTYPE_F64;
  if (mayBeNegated && tensor.attr(isNegated)().is(Py_True))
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

bool Launcher::addInputs(Views &views, const nb::tuple &bound,
                         const nb::tuple &inputs) const {
  size_t next = 0, count = inputs.size();
  for (nb::handle tensor : bound) {
    if (tensor.is(Py_Ellipsis) && next < count)
      tensor = inputs[next++];
    if (!addView(views, tensor))
      return false;
  }
  return next == count;
}

// This takes a third of the time of `empty`. Results cannot come this way:
// Tensor.record_stream would not know their memory.
bool Launcher::addWorkspaceByExchange(Views &views, size_t size) const {
  int32_t device = views.tensors.front().device;
  auto length = static_cast<int64_t>(size);
  nb::dlpack::dltensor like;
  like.device = {nb::device::cpu::value, 0};
  if (device != MOE_DEVICE_CPU)
    like.device = {nb::device::cuda::value, device};
  like.ndim = 1;
  like.dtype = nb::dtype<int8_t>();
  like.shape = &length;
  ManagedTensor *lent = nullptr;
  // `empty` will fail too, with the framework's own exception.
  if (exchange->allocate(&like, &lent, nullptr,
                         [](void *, const char *, const char *) {}))
    return false;
  views.workspace.reset(lent);
  views.tensors.push_back(
      {static_cast<char *>(lent->view.data) + lent->view.byte_offset,
       lent->view.shape,
       /*strides=*/nullptr, /*rank=*/1, MOE_DTYPE_I8, device});
  return true;
}

bool Launcher::addWorkspace(Views &views, const MoeFunction *function,
                            nb::handle given) const {
  if (!given.is_none()) {
    if (!addView(views, given))
      return false;
    willWrite(workspaceName, given);
    return true;
  }
  size_t size = 0;
  if (moeFunctionGetWorkspaceSize(function, views.tensors.data(),
                                  moeFunctionGetSignature(function)->numInputs,
                                  &size))
    return false;
  if (exchange && framework.attr(lendsMemory).is(Py_True))
    return addWorkspaceByExchange(views, size);
  nb::object bytes = framework.attr(empty)(nb::make_tuple(size), byteType,
                                           views.tensors.front().device);
  views.owners.push_back(bytes);
  return addView(views, bytes);
}

nb::object Launcher::takeResults(size_t count, nb::handle out,
                                 Views &views) const {
  nb::tuple results = nb::isinstance<nb::tuple>(out)
                          ? nb::borrow<nb::tuple>(out)
                          : nb::make_tuple(out);
  if (results.size() != count)
    return nb::none();
  for (nb::handle result : results) {
    if (!addView(views, result))
      return nb::none();
    willWrite(outName, result);
  }
  return count == 1 ? nb::object(results[0]) : results;
}

nb::object Launcher::allocateResults(const MoeFunction *function,
                                     Views &views) const {
  const MoeSignature &signature = *moeFunctionGetSignature(function);
  constexpr int32_t kMaxSizes = 64;
  int64_t sizes[kMaxSizes];
  if (moeFunctionGetOutputShapes(function, views.tensors.data(),
                                 signature.numInputs, sizes, kMaxSizes))
    return nb::none();
  const int64_t *shape = sizes;
  nb::list results;
  for (int32_t i = 0; i < signature.numOutputs; ++i) {
    const MoeTensorSpec &spec = signature.outputs[i];
    nb::object result = framework.attr(empty)(toTuple(shape, spec.rank),
                                              moeDTypeGetName(spec.dtype),
                                              views.tensors.front().device);
    results.append(result);
    if (!addView(views, result))
      return nb::none();
    shape += spec.rank;
  }
  return results.size() == 1 ? nb::object(results[0]) : nb::tuple(results);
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

uintptr_t Launcher::getStream(int32_t device, nb::handle findStream) const {
  if (device == MOE_DEVICE_CPU)
    return 0;
  if (exchange) {
    void *stream = nullptr;
    if (exchange->getStream(nb::device::cuda::value, device, &stream))
      throw nb::python_error();
    // The default stream cannot be captured.
    if (!stream || isCapturing().is(Py_False))
      return reinterpret_cast<uintptr_t>(stream);
  }
  return nb::cast<uintptr_t>(findStream(framework, device));
}

nb::object Launcher::run(const Function &callee, const nb::tuple &bound,
                         const nb::tuple &inputs, nb::handle out,
                         nb::handle workspace, nb::handle findStream) const {
  const MoeFunction *function = callee.function;
  const MoeSignature &signature = callee.getSignature();
  int32_t numInputs = signature.numInputs, numOutputs = signature.numOutputs;
  Views views;
  views.tensors.reserve(numInputs + numOutputs + 1);
  if (!addInputs(views, bound, inputs) || numInputs == 0 ||
      views.tensors.size() != static_cast<size_t>(numInputs))
    return nb::none();
  int32_t device = views.tensors.front().device;

  nb::object results = out.is_none() ? allocateResults(function, views)
                                     : takeResults(numOutputs, out, views);
  if (results.is_none() || !addWorkspace(views, function, workspace))
    return nb::none();
  const MoeTensor &bytes = views.tensors.back();
  std::optional<size_t> size = getByteSize(bytes);
  if (!size || bytes.device != device)
    return nb::none();

  uintptr_t stream = getStream(device, findStream);
  MoeStatus status = callWithoutGIL([&] {
    return moeFunctionRun(function, views.tensors.data(), numInputs,
                          views.tensors.data() + numInputs, numOutputs,
                          bytes.data, *size, reinterpret_cast<void *>(stream));
  });
  if (status == MOE_STATUS_INVALID_ARGUMENT ||
      status == MOE_STATUS_INVALID_DTYPE)
    return nb::none();
  check(status);
  return results;
}

void moe::python::defineLauncher(nb::module_ &module) {
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<nb::handle>())
      .def("run", &Launcher::run, nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg().none(), nb::arg());
}
