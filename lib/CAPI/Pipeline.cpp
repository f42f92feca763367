//===- Pipeline.cpp - C API for running passes ----------------------------===//

#include "moe-c/Pipeline.h"

#include "moe/Compiler/Compiler.h"
#include "moe/Compiler/Registration.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::moe;

struct MoeModule {
  std::string data;
  std::string diagnostics;
};

/// Takes the passes with or without the `builtin.module(...)` around them.
static LogicalResult parsePasses(StringRef pipeline, OpPassManager &pm,
                                 raw_ostream &errors) {
  pipeline = pipeline.trim();
  if (pipeline.ends_with(")") && pipeline.consume_front("builtin.module("))
    pipeline = pipeline.drop_back();
  registerAllPasses();
  // The parser reports errors by their place in a null-terminated buffer.
  return parsePassPipeline(pipeline.str(), pm, errors);
}

static LogicalResult write(ModuleOp module, MoeModuleFormat format,
                           std::string &data) {
  llvm::raw_string_ostream stream(data);
  if (format == MOE_MODULE_BYTECODE)
    return writeBytecodeToFile(module, stream);
  // Arguments keep their names, which are those of a function's inputs.
  module.print(stream, OpPrintingFlags().printNameLocAsPrefix());
  return success();
}

MoeStatus moeRunPipeline(const char *source, size_t sourceSize,
                         const char *sourceName, const char *pipeline,
                         MoeModuleFormat format, MoeModule **module) {
  if (!module)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'module' is null");
  *module = nullptr;
  if (!source)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'source' is null");
  if (format != MOE_MODULE_TEXT && format != MOE_MODULE_BYTECODE)
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "'format' is unknown");

  auto result = std::make_unique<MoeModule>();
  llvm::raw_string_ostream diagnostics(result->diagnostics);
  auto fail = [&](MoeStatus status) {
    return moeSetLastError(status, result->diagnostics.c_str());
  };
  auto compilation = Compilation::parse(
      {StringRef(source, sourceSize), sourceName ? sourceName : "<source>"},
      diagnostics);
  if (!compilation)
    return fail(MOE_STATUS_COMPILE_ERROR);

  ModuleOp parsed = compilation->getModule();
  PassManager pm(parsed->getName(), PassManager::Nesting::Implicit);
  if (failed(parsePasses(pipeline ? pipeline : "", pm, diagnostics)))
    return fail(MOE_STATUS_INVALID_ARGUMENT);
  if (failed(pm.run(parsed)) || failed(write(parsed, format, result->data)))
    return fail(MOE_STATUS_COMPILE_ERROR);
  *module = result.release();
  return MOE_STATUS_SUCCESS;
}

void moeModuleDestroy(MoeModule *module) { delete module; }

const char *moeModuleGetData(const MoeModule *module) {
  return module ? module->data.c_str() : "";
}

size_t moeModuleGetSize(const MoeModule *module) {
  return module ? module->data.size() : 0;
}

const char *moeModuleGetDiagnostics(const MoeModule *module) {
  return module ? module->diagnostics.c_str() : "";
}
