//===- Program.h - Compiling and running in tests ---------------*- C++ -*-===//

#ifndef MOE_TEST_UNIT_CAPI_PROGRAM_H
#define MOE_TEST_UNIT_CAPI_PROGRAM_H

#include "../Sources.h"
#include "TestSupport.h"
#include "moe-c/Compiler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

/// An f32 tensor in host memory, which is the mock driver's device memory too.
struct Array {
  /// Holds first, first + 1 and so on.
  explicit Array(std::vector<int64_t> sizes, float first = 0)
      : shape(std::move(sizes)),
        values(std::accumulate(shape.begin(), shape.end(), int64_t(1),
                               std::multiplies<>())) {
    std::iota(values.begin(), values.end(), first);
  }

  MoeTensor view(int32_t device) {
    return {values.data(), shape.data(),
            nullptr,       static_cast<int32_t>(shape.size()),
            MOE_DTYPE_F32, device};
  }

  std::vector<int64_t> shape;
  std::vector<float> values;
};

struct Program {
  explicit Program(const std::string &source, const char *target = "cpu",
                   const char *options = nullptr)
      : status(moeCompile(source.data(), source.size(), "test.mlir", target,
                          options, &executable)),
        device(std::string(target) == "cpu" ? MOE_DEVICE_CPU : 0) {}
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program() { moeExecutableDestroy(executable); }

  /// Runs a function on `inputs`, with poisoned outputs and workspace.
  MoeStatus run(std::vector<Array> given, int32_t index = 0) {
    if (status)
      return status;
    const MoeFunction *function = moeExecutableGetFunction(executable, index);
    const MoeSignature *signature = moeFunctionGetSignature(function);
    inputs = std::move(given);
    std::vector<MoeTensor> in = view(inputs);
    auto numInputs = static_cast<int32_t>(in.size());

    int64_t sizes[16];
    size_t workspaceSize = 0;
    if (MoeStatus result = moeFunctionGetOutputShapes(function, in.data(),
                                                      numInputs, sizes, 16))
      return result;
    if (MoeStatus result = moeFunctionGetWorkspaceSize(
            function, in.data(), numInputs, &workspaceSize))
      return result;
    workspace.assign(workspaceSize, '\xff');

    outputs.clear();
    const int64_t *shape = sizes;
    for (int32_t i = 0; i < signature->numOutputs; ++i) {
      int32_t rank = signature->outputs[i].rank;
      outputs.emplace_back(std::vector(shape, shape + rank), NAN);
      shape += rank;
    }
    return moeFunctionRun(function, in.data(), numInputs, view(outputs).data(),
                          signature->numOutputs, workspace.data(),
                          workspaceSize, nullptr);
  }

  std::vector<MoeTensor> view(std::vector<Array> &arrays) const {
    std::vector<MoeTensor> views(arrays.size());
    std::transform(arrays.begin(), arrays.end(), views.begin(),
                   [&](Array &array) { return array.view(device); });
    return views;
  }

  MoeExecutable *executable = nullptr;
  MoeStatus status;
  int32_t device;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::vector<char> workspace;
};

#endif // MOE_TEST_UNIT_CAPI_PROGRAM_H
