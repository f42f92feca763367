//===- LspServerMain.cpp - Language server for editors --------------------===//

#include "Support.h"

#include "moe-c/Tools.h"
#include "moe/Compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

using namespace mlir;

int moeLspServerMain(int argc, char **argv) {
  moe::identifyProject();
  DialectRegistry registry;
  moe::registerAllDialects(registry);
  return failed(MlirLspServerMain(argc, argv, registry));
}
