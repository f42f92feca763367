//===- Invocation.h - One function with its tensors in place ----*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_INVOCATION_H
#define MOE_LIB_TOOLS_RUN_INVOCATION_H

#include "HostTensor.h"

#include "moe/Runtime/Function.h"

#include <vector>

namespace mlir::moe {

/// The byte that fills results and workspace before a run, so that what the
/// function fails to write stands out.
enum class Poison : uint8_t {
  /// NaN in every float type.
  NaN = 0xFF,
  /// For a reference, whose gaps must not match those of the run it checks.
  Finite = 0x55,
};

/// Gives a failure the thread's last message.
llvm::Error toError(MoeStatus status);

struct Timing {
  double medianSeconds;
  size_t numSamples;
};

/// Owns the results and workspace of a function, and on a GPU its stream and a
/// copy of every tensor.
class Invocation {
public:
  /// `device` is a CUDA ordinal or MOE_DEVICE_CPU.
  Invocation(const MoeFunction *function, int32_t device)
      : function(function), device(device) {}
  Invocation(const Invocation &) = delete;
  Invocation &operator=(const Invocation &) = delete;
  ~Invocation();

  /// Sets everything up and runs once. `inputs` must outlive the invocation.
  llvm::Error run(ArrayRef<const HostTensor *> inputs, Poison poison);

  // The rest needs a successful run.

  ArrayRef<HostTensor> getResults() const { return results; }

  /// Runs again and again, for about a second.
  llvm::Expected<Timing> benchmark();

private:
  bool isOnGPU() const { return device != MOE_DEVICE_CPU; }
  llvm::Error allocateResults(Poison poison);
  llvm::Error allocateWorkspace(Poison poison);
  llvm::Expected<void *> allocateOnGPU(size_t size);
  llvm::Expected<MoeTensor> place(const HostTensor &tensor);
  MoeStatus enqueue();
  llvm::Expected<double> timeOneRun();

  const MoeFunction *function;
  int32_t device;
  void *stream = nullptr;
  std::vector<void *> gpuAllocations;
  std::vector<HostTensor> results;
  std::optional<HostTensor> hostWorkspace;

  // The arguments of the call.
  std::vector<MoeTensor> inputViews, resultViews;
  void *workspace = nullptr;
  size_t workspaceSize = 0;
};

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_INVOCATION_H
