//===- LspServerMain.cpp - Language server for editors --------------------===//

#include "moe-c/Tools.h"
#include "moe/Compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

using namespace mlir;

int moeLspServerMain(int argc, char **argv) {
  DialectRegistry registry;
  moe::registerAllDialects(registry);
  return failed(MlirLspServerMain(argc, argv, registry));
}
