//===- Ranks.h - Running a function on all ranks of an MPI job --*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_RANKS_H
#define MOE_LIB_TOOLS_RUN_RANKS_H

#include "HostTensor.h"

#include "moe/Runtime/Communicator.h"

#include <vector>

namespace mlir::moe {

class FunctionAnalysis;

/// Makes all ranks look like one device: each has the whole inputs, of which it
/// uses its part, and gets the whole results.
class Ranks {
public:
  /// Joins the processes that mpirun has started.
  static llvm::Expected<Ranks> join(double timeout);

  bool isFirst() const { return getIndex() == 0; }
  /// What to append to the pipeline's options, to compile this rank's part.
  std::string getPipelineOption(StringRef strategy, StringRef others) const;

  llvm::Error connect(const MoeFunction *partitioned);

  // The rest needs a connected function.

  /// Its signature with the inputs of one device; valid until the next call.
  MoeSignature getWholeSignature(const FunctionAnalysis &analysis);

  /// `tokens` says how much of axis 0 each rank gets, or is empty for equal
  /// shares.
  llvm::Error run(ArrayRef<const HostTensor *> inputs,
                  ArrayRef<int64_t> tokens);

  ArrayRef<HostTensor> getResults() const { return results; }
  /// Prints the bytes that each rank has moved in the run.
  void printTraffic(raw_ostream &os) const;

private:
  explicit Ranks(MoeCommunicator *communicator)
      : communicator(communicator, moeCommunicatorDestroy) {}

  int32_t getIndex() const {
    return moeCommunicatorGetIndex(communicator.get());
  }
  int32_t getNumRanks() const {
    return moeCommunicatorGetNumRanks(communicator.get());
  }
  bool isSplit(const MoeTensorSpec &spec) const;
  llvm::Expected<SmallVector<MoeShardRange>>
  findRanges(ArrayRef<const HostTensor *> inputs, ArrayRef<int64_t> tokens);
  template <typename T>
  llvm::Expected<std::vector<T>> gatherValues(const T &own);
  llvm::Expected<HostTensor> gatherResult(const HostTensor &own,
                                          const MoeTensorSpec &spec);

  std::unique_ptr<MoeCommunicator, void (*)(MoeCommunicator *)> communicator;
  const MoeFunction *function = nullptr;
  std::vector<HostTensor> results;
  std::vector<MoeTraffic> traffic;

  std::vector<MoeTensorSpec> wholeSpecs;
  std::vector<SmallVector<int64_t>> wholeShapes;
};

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_RANKS_H
