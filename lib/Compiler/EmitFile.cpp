//===- EmitFile.cpp - Text, objects and shared libraries ------------------===//

#include "Backend.h"
#include "Files.h"
#include "moe/Compiler/Compiler.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::moe;
namespace fs = llvm::sys::fs;

static InFlightDiagnostic emitFileError(MLIRContext *context) {
  return emitError(UnknownLoc::get(context));
}

static std::error_code
writeInPlace(StringRef path, StringRef contents,
             fs::CreationDisposition disposition = fs::CD_CreateAlways) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error, disposition);
  if (error)
    return error;
  (stream << contents).flush();
  error = stream.error();
  stream.clear_error();
  return error;
}

std::error_code moe::replaceFile(StringRef path, StringRef contents) {
  // createUniqueFile would replace each '%' of the path.
  SmallString<16> suffix;
  fs::createUniquePath(".%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  std::string temporary = (path + suffix).str();
  llvm::FileRemover remover(temporary);
  std::error_code error = writeInPlace(temporary, contents, fs::CD_CreateNew);
  return error ? error : fs::rename(temporary, path);
}

static std::error_code writeAtomically(StringRef path, StringRef contents) {
  // Renaming would replace a device, pipe or link rather than write to it.
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path)))
    return writeInPlace(path, contents);
  SmallString<128> target;
  return replaceFile(fs::real_path(path, target) ? path : target.str(),
                     contents);
}

//===----------------------------------------------------------------------===//
// Linking
//===----------------------------------------------------------------------===//

static std::string getRuntimeDirectory() {
  Dl_info info;
  SmallString<128> path;
  if (!dladdr(reinterpret_cast<void *>(moeFunctionRun), &info) ||
      fs::real_path(info.dli_fname, path))
    return ".";
  return llvm::sys::path::parent_path(path).str();
}

/// Returns the command, or nothing if there is no linker.
static SmallVector<std::string> getLinkCommand(StringRef object,
                                               StringRef output) {
  for (StringRef name : {"cc", "gcc", "clang", "ld", "ld.lld"}) {
    llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(name);
    if (!program)
      continue;
    std::string runtime = getRuntimeDirectory();
    SmallVector<std::string> command = {
        *program,        "-shared",     "-o",
        output.str(),    object.str(),  "-L" + runtime,
        "-lmoe_runtime", "-l:libm.so.6"};
    if (!name.starts_with("ld"))
      command.push_back("-Xlinker");
    command.push_back("-rpath=$ORIGIN:" + runtime);
    return command;
  }
  return {};
}

static FailureOr<std::string> linkSharedLibrary(MLIRContext *context,
                                                StringRef object) {
  SmallString<128> directory;
  std::error_code error = fs::createUniqueDirectory("moe", directory);
  if (error)
    return emitFileError(context)
           << "cannot create a temporary directory: " << error.message();
  llvm::scope_exit cleanUp(
      [&] { std::ignore = fs::remove_directories(directory); });
  std::string objectPath = (directory + "/module.o").str();
  std::string libraryPath = (directory + "/module.so").str();
  std::string logPath = (directory + "/log").str();
  error = writeInPlace(objectPath, object);
  if (error)
    return emitFileError(context)
           << "cannot write a temporary file: " << error.message();

  SmallVector<std::string> command = getLinkCommand(objectPath, libraryPath);
  if (command.empty())
    return emitFileError(context)
           << "a shared library needs a linker, but PATH has none of cc, gcc, "
              "clang, ld and ld.lld; install one, or emit an object";

  std::string message;
  int exitCode = llvm::sys::ExecuteAndWait(
      command.front(), llvm::to_vector_of<StringRef>(command),
      /*Env=*/std::nullopt,
      {StringRef(), StringRef(logPath), StringRef(logPath)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &message);
  auto output = llvm::MemoryBuffer::getFile(exitCode ? logPath : libraryPath);
  if (exitCode || !output)
    return emitFileError(context)
           << "cannot link with " << command.front() << ": " << message
           << (output ? (*output)->getBuffer().rtrim().str()
                      : output.getError().message());
  return (*output)->getBuffer().str();
}

//===----------------------------------------------------------------------===//
// Emission
//===----------------------------------------------------------------------===//

static FailureOr<std::string> getContents(ModuleOp lowered, OutputKind kind) {
  if (kind == OutputKind::MLIR) {
    std::string text;
    llvm::raw_string_ostream(text) << *lowered << '\n';
    return text;
  }
  if (kind == OutputKind::PTX) {
    std::string ptx = collectPTX(lowered);
    if (ptx.empty())
      return emitFileError(lowered.getContext())
             << "there is no PTX to emit: the target is not a GPU, or no "
                "function needs a kernel";
    return ptx;
  }
  FailureOr<std::string> object = compileToObject(lowered);
  if (failed(object) || kind == OutputKind::Object)
    return object;
  return linkSharedLibrary(lowered.getContext(), *object);
}

LogicalResult moe::emitFile(ModuleOp lowered, OutputKind kind, StringRef path) {
  FailureOr<std::string> contents = getContents(lowered, kind);
  if (failed(contents))
    return failure();
  if (std::error_code error = writeAtomically(path, *contents))
    return emitFileError(lowered.getContext())
           << "cannot write '" << path << "': " << error.message();
  return success();
}
