//===- Inputs.h - The inputs that the command line asks for -----*- C++ -*-===//

#ifndef MOE_LIB_TOOLS_RUN_INPUTS_H
#define MOE_LIB_TOOLS_RUN_INPUTS_H

#include "HostTensor.h"

#include "moe/Runtime/Function.h"

#include <vector>

namespace mlir::moe {

class FunctionAnalysis;
struct StoredTensor;
struct TensorFile;

/// Gathers a function's inputs: first those in files, then random ones.
class InputSet {
public:
  explicit InputSet(const MoeSignature &signature);

  /// Loads what one --input flag names: [NAME=]FILE[:TENSOR].
  llvm::Error load(StringRef flag);

  /// Fills the remaining inputs. The n-th dynamic axis of each gets the n-th of
  /// `tokens`, which default to those of the files.
  llvm::Error fillRest(const FunctionAnalysis &analysis,
                       ArrayRef<int64_t> tokens, uint64_t seed);

  // The rest needs every input to be there.

  /// Prints each input's name, type and origin.
  void print(raw_ostream &os) const;
  SmallVector<const HostTensor *> getTensors() const;

private:
  struct Input {
    const MoeTensorSpec *spec;
    /// The name in the source, or else the position.
    std::string name;
    std::optional<HostTensor> tensor;
    std::string origin;
  };

  llvm::Expected<Input *> lookup(StringRef name);
  std::string listNames() const;
  llvm::Error bind(Input &input, const StoredTensor &stored,
                   std::string origin);
  llvm::Error bindByName(const TensorFile &file, StringRef path);
  SmallVector<int64_t> getTokensOfFiles(const FunctionAnalysis &analysis) const;

  std::vector<Input> inputs;
};

} // namespace mlir::moe

#endif // MOE_LIB_TOOLS_RUN_INPUTS_H
