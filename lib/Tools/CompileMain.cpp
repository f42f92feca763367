//===- CompileMain.cpp - Compiles a file ahead of time --------------------===//

#include "Support.h"

#include "moe-c/Tools.h"
#include "moe/Compiler/Compiler.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir;
using namespace mlir::moe;
namespace cl = llvm::cl;

namespace {
struct Flags : CompileFlags {
  cl::opt<std::string> target{"target", cl::cat(category), cl::init("sm_90a"),
                              cl::value_desc("sm_90a|cpu"),
                              cl::desc("What to compile for (default sm_90a)")};
  cl::opt<OutputKind> kind{
      "emit", cl::cat(category), cl::init(OutputKind::MLIR),
      cl::desc("What to write (default mlir)"),
      cl::values(
          clEnumValN(OutputKind::MLIR, "mlir", "The fully lowered module"),
          clEnumValN(OutputKind::PTX, "ptx", "The kernels"),
          clEnumValN(OutputKind::Object, "obj", "An object file"),
          clEnumValN(OutputKind::SharedLibrary, "shared", "A shared library"))};
  cl::opt<std::string> outputPath{
      "o", cl::cat(category), cl::init("-"), cl::value_desc("file"),
      cl::desc("Where to write it (default standard output)")};
  cl::opt<bool> explain{
      "explain", cl::cat(category),
      cl::desc("Print each kernel's plan and predicted time; write code only "
               "if --emit or -o is given")};
};
} // namespace

static llvm::Error validate(const Flags &flags) {
  bool isBinary = flags.kind == OutputKind::Object ||
                  flags.kind == OutputKind::SharedLibrary;
  if (isBinary && flags.outputPath.getNumOccurrences() == 0)
    return makeError("--emit=obj and --emit=shared need a file, given by -o");
  if (flags.kind == OutputKind::PTX && flags.target == "cpu")
    return makeError("--emit=ptx needs a GPU target, such as --target=sm_90a");
  if (flags.explain && flags.target == "cpu")
    return makeError("--explain needs a GPU target, such as --target=sm_90a");
  if (llvm::sys::fs::equivalent(flags.sourcePath, flags.outputPath))
    return makeError("the output '{0}' would overwrite the source",
                     flags.outputPath.getValue());
  return flags.getCompileOptions(flags.target).validate();
}

static llvm::Error compile(const Flags &flags) {
  if (llvm::Error error = validate(flags))
    return error;
  auto compilation = flags.parseSource();
  if (!compilation)
    return compilation.takeError();
  CompileOptions options = flags.getCompileOptions(flags.target);
  if (flags.explain && failed((*compilation)->explain(options, llvm::outs())))
    return makeError("compilation failed; nothing was written");
  llvm::outs().flush();
  bool emits = !flags.explain || flags.kind.getNumOccurrences() ||
               flags.outputPath.getNumOccurrences();
  if (emits &&
      failed((*compilation)->emitFile(options, flags.kind, flags.outputPath)))
    return makeError("compilation failed; nothing was written");
  return llvm::Error::success();
}

int moeCompileMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  flags.parseCommandLine(argc, argv, "Mixture-of-Experts compiler\n");
  return reportOutcome("moe-compile", compile(flags));
}
