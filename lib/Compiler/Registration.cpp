//===- Registration.cpp - Dialects and passes of the compiler -------------===//

#include "moe/Compiler/Registration.h"
#include "moe/Compiler/Passes.h"
#include "moe/Compiler/Pipelines.h"
#include "moe/Conversion/CPUCodegen/Passes.h"
#include "moe/Conversion/HostToRuntime/Passes.h"
#include "moe/Conversion/LinalgToGPU/Passes.h"
#include "moe/Conversion/LinalgToMoE/Passes.h"
#include "moe/Conversion/MoEToGPU/Passes.h"
#include "moe/Conversion/MoEToStandard/BufferizableOpInterfaceImpl.h"
#include "moe/Conversion/MoEToStandard/Passes.h"
#include "moe/Dialect/MoEDialect.h"
#include "moe/Transforms/Passes.h"
#include "moe/Transforms/TilingInterfaceImpl.h"

#include "llvm/Support/Threading.h"

using namespace mlir;

void moe::registerDialect(DialectRegistry &registry) {
  registry.insert<MoEDialect>();
  registerBufferizableOpInterfaceExternalModels(registry);
  registerTilingInterfaceExternalModels(registry);
}

void moe::registerPasses() {
  static llvm::once_flag once;
  llvm::call_once(once, [] {
    registerMoETransformsPasses();
    registerMoECPUCodegenPasses();
    registerLinalgToGPUPasses();
    registerLinalgToMoEPasses();
    registerMoEToGPUPasses();
    registerMoEToStandardPasses();
    registerHostToRuntimePasses();
    registerMoECompilerPasses();
    registerPipelines();
  });
}

void moe::registerAllDialects(DialectRegistry &registry) {
  registerUpstreamDialects(registry);
  registerDialect(registry);
}

void moe::registerAllPasses() {
  static llvm::once_flag once;
  llvm::call_once(once, registerUpstreamPasses);
  registerPasses();
}
