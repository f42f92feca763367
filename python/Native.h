//===- Native.h - What the parts of the binding share -----------*- C++ -*-===//

#ifndef MOE_PYTHON_NATIVE_H
#define MOE_PYTHON_NATIVE_H

#include "moe/Runtime/Function.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

namespace moe::python {

namespace nb = nanobind;

/// Raises the exception for `status`, with the thread's last error.
void check(MoeStatus status);

template <typename Call>
MoeStatus callWithoutGIL(Call call) {
  nb::gil_scoped_release release;
  return call();
}

nb::tuple toTuple(const int64_t *sizes, int32_t rank);

std::optional<MoeDType> findDType(nb::dlpack::dtype dtype);

using DenseArray = nb::ndarray<nb::ro, nb::c_contig>;

/// A DLPack tensor, kept alive while the runtime looks at it.
struct Tensor {
  /// `dtype` is given apart because NumPy exports its added types as raw bits.
  Tensor(DenseArray source, MoeDType dtype);

  DenseArray array;
  MoeTensor view;
};

struct Function {
  const MoeSignature &getSignature() const {
    return *moeFunctionGetSignature(function);
  }

  nb::list getOutputShapes(const nb::list &inputs) const;
  size_t getWorkspaceSize(const nb::list &inputs) const;
  void run(const nb::list &inputs, const nb::list &outputs,
           const Tensor &workspace, uintptr_t stream) const;
  void load(int32_t device) const;

  const MoeFunction *function;
};

void defineCommunicator(nb::module_ &module);
void defineLauncher(nb::module_ &module);

} // namespace moe::python

#endif // MOE_PYTHON_NATIVE_H
