//===- OptMain.cpp - Runs passes on a file --------------------------------===//

#include "Support.h"

#include "moe-c/Tools.h"
#include "moe/Compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;

int moeOptMain(int argc, char **argv) {
  moe::identifyProject();
  DialectRegistry registry;
  moe::registerAllDialects(registry);
  moe::registerAllPasses();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Mixture-of-Experts optimizer\n", registry));
}
