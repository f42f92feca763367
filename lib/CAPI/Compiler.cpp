//===- Compiler.cpp - C API of the compiler -------------------------------===//

#include "moe-c/Compiler.h"

#include "moe/Compiler/Compiler.h"

using namespace mlir;
using namespace mlir::moe;

struct MoeExecutable {
  std::unique_ptr<Executable> executable;
  std::string diagnostics;
};

MoeStatus moeCompile(const char *source, size_t sourceSize,
                     const char *sourceName, const char *target,
                     const char *options, MoeExecutable **executable) {
  if (!executable)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'executable' is null");
  *executable = nullptr;
  if (!source)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'source' is null");
  if (!target)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'target' is null");
  CompileOptions compileOptions{target, options ? options : ""};
  if (llvm::Error error = compileOptions.validate())
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT,
                           llvm::toString(std::move(error)).c_str());

  auto result = std::make_unique<MoeExecutable>();
  llvm::raw_string_ostream diagnostics(result->diagnostics);
  llvm::MemoryBufferRef buffer(StringRef(source, sourceSize),
                               sourceName ? sourceName : "<source>");
  if (auto compilation = Compilation::parse(buffer, diagnostics))
    result->executable = compilation->createExecutable(compileOptions);
  if (!result->executable)
    return moeSetLastError(MOE_STATUS_COMPILE_ERROR,
                           result->diagnostics.c_str());
  *executable = result.release();
  return MOE_STATUS_SUCCESS;
}

void moeExecutableDestroy(MoeExecutable *executable) { delete executable; }

const char *moeExecutableGetDiagnostics(const MoeExecutable *executable) {
  return executable ? executable->diagnostics.c_str() : "";
}

int32_t moeExecutableGetNumFunctions(const MoeExecutable *executable) {
  if (!executable)
    return 0;
  return static_cast<int32_t>(executable->executable->getFunctions().size());
}

const MoeFunction *moeExecutableGetFunction(const MoeExecutable *executable,
                                            int32_t index) {
  if (index < 0 || index >= moeExecutableGetNumFunctions(executable))
    return nullptr;
  return executable->executable->getFunctions()[index];
}

const MoeFunction *moeExecutableLookupFunction(const MoeExecutable *executable,
                                               const char *name) {
  if (!executable || !name)
    return nullptr;
  return executable->executable->lookupFunction(name);
}

const char *moeExecutableGetPTX(const MoeExecutable *executable) {
  return executable ? executable->executable->getPTX().c_str() : "";
}

int32_t moeExecutableGetNumKernels(const MoeExecutable *executable) {
  if (!executable)
    return 0;
  return static_cast<int32_t>(executable->executable->getKernelNames().size());
}

const char *moeExecutableGetKernelName(const MoeExecutable *executable,
                                       int32_t index) {
  if (index < 0 || index >= moeExecutableGetNumKernels(executable))
    return nullptr;
  return executable->executable->getKernelNames()[index].c_str();
}
