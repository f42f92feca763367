//===- Compiler.h - From source to files and executables --------*- C++ -*-===//

#ifndef MOE_COMPILER_COMPILER_H
#define MOE_COMPILER_COMPILER_H

#include "moe/Compiler/Executable.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/Support/SourceMgr.h"

#include <cstdint>
#include <memory>
#include <string>

namespace mlir::moe {

struct CompileOptions {
  /// "cpu" or "sm_90a".
  std::string target = "cpu";
  /// PipelineOptions as text, such as "fuse=false remarks=true".
  std::string pipelineOptions;

  /// Fails for an unknown target or option.
  llvm::Error validate() const;
};

enum class OutputKind : uint8_t {
  /// The lowered module as text.
  MLIR,
  /// All kernels as one PTX module.
  PTX,
  /// A position-independent object that needs only libmoe_runtime.
  Object,
  /// That object, linked by the system's C compiler or linker.
  SharedLibrary,
};

/// One compilation of one source, with its own MLIRContext. Every failure is
/// reported on `diagnostics`, as are warnings and remarks.
class Compilation {
public:
  /// Copies and parses `source`: MLIR text, with or without a byte order mark,
  /// or bytecode. Returns null on failure. Each function argument gets its name
  /// in the text as a NameLoc.
  static std::unique_ptr<Compilation> parse(llvm::MemoryBufferRef source,
                                            raw_ostream &diagnostics);

  /// The source as parsed. Compiling works on a copy, so one Compilation can
  /// serve several targets.
  ModuleOp getModule() const { return *module; }

  /// Returns null on failure. The code comes from the cache on disk if that has
  /// it, and otherwise goes there; `wasCached` is told which.
  std::unique_ptr<Executable> createExecutable(const CompileOptions &options,
                                               bool *wasCached = nullptr);

  /// Replaces the file at `path` only on success; "-" is standard output.
  LogicalResult emitFile(const CompileOptions &options, OutputKind kind,
                         StringRef path);

  /// Prints each kernel's plan, resources and predicted time, for a GPU target.
  LogicalResult explain(const CompileOptions &options, raw_ostream &stream);

private:
  explicit Compilation(raw_ostream &diagnostics);

  /// Compiles a copy of the module, with its diagnostics going to `said`.
  FailureOr<ObjectCode> compile(const CompileOptions &options,
                                std::string &said);

  raw_ostream &diagnostics;
  llvm::SourceMgr sourceManager;
  MLIRContext context;
  SourceMgrDiagnosticHandler handler;
  OwningOpRef<ModuleOp> module;
};

/// Runs the target's pipeline on `module`.
LogicalResult lowerModule(ModuleOp module, const CompileOptions &options);

/// Writes the result of `lowerModule` to `path`, as Compilation::emitFile does.
LogicalResult emitFile(ModuleOp lowered, OutputKind kind, StringRef path);

} // namespace mlir::moe

#endif // MOE_COMPILER_COMPILER_H
