//===- Registration.cpp - Dialects and passes of the compiler -------------===//

#include "moe/Compiler/Registration.h"

using namespace mlir;

void moe::registerAllDialects(DialectRegistry &registry) {
  registerUpstreamDialects(registry);
}

void moe::registerAllPasses() { registerUpstreamPasses(); }
