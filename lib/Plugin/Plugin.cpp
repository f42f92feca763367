//===- Plugin.cpp - The dialect and passes as a plugin for mlir-opt -------===//

#include "moe/Compiler/Registration.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

// Registers the passes too, so that --load-dialect-plugin alone is enough.
extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "MoE", MOE_VERSION,
          [](DialectRegistry *registry) {
            moe::registerDialect(*registry);
            moe::registerPasses();
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "MoE", MOE_VERSION, moe::registerPasses};
}
