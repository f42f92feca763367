//===- tiny-opt.cpp - Runs the host's passes and moe's transforms ---------===//

#include "Tiny.h"

#include "moe/Dialect/MoEDialect.h"
#include "moe/Transforms/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;

int main(int argc, char **argv) {
  DialectRegistry registry;
  tiny::registerDialects(registry);
  registry.insert<moe::MoEDialect>();
  registerPass(tiny::createTinyToMoEPass);
  moe::registerMoETransformsPasses();
  return asMainReturnCode(MlirOptMain(argc, argv, "tiny-opt\n", registry));
}
