//===- Executable.h - Compiled functions in memory --------------*- C++ -*-===//

#ifndef MOE_COMPILER_EXECUTABLE_H
#define MOE_COMPILER_EXECUTABLE_H

#include "moe/Runtime/Function.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir {
class Location;
class ModuleOp;
} // namespace mlir

namespace mlir::moe {

/// Machine code that is ready to be loaded.
struct ObjectCode {
  /// Compiles the result of `lowerModule`. Emits a diagnostic on failure.
  static FailureOr<ObjectCode> compile(ModuleOp lowered);

  std::string object;
  /// The symbols of the functions that return a MoeFunction.
  std::vector<std::string> entryPoints;
};

/// The public functions of a module, compiled for this machine. They are run
/// through "moe/Runtime/Function.h". An executable outlives its MLIRContext.
class Executable {
public:
  /// Emits a diagnostic at `loc` and returns null on failure.
  static std::unique_ptr<Executable> load(const ObjectCode &code, Location loc);
  ~Executable();

  /// At least one, in the order of the source.
  ArrayRef<const MoeFunction *> getFunctions() const { return functions; }

  /// Returns null if there is no public function called `name`.
  const MoeFunction *lookupFunction(StringRef name) const;

  /// All kernels as one PTX module; empty if there are none.
  const std::string &getPTX() const { return ptx; }
  ArrayRef<std::string> getKernelNames() const { return kernelNames; }

private:
  Executable();

  std::unique_ptr<llvm::orc::LLJIT> jit;
  std::vector<const MoeFunction *> functions;
  std::string ptx;
  std::vector<std::string> kernelNames;
};

} // namespace mlir::moe

#endif // MOE_COMPILER_EXECUTABLE_H
