//===- Dialect.cpp - Registration through MLIR's C API --------------------===//

#include "moe-c/Dialect.h"

#include "moe/Compiler/Registration.h"
#include "moe/Dialect/MoEDialect.h"

#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(MoE, moe, mlir::moe::MoEDialect)

void mlirRegisterMoEDialects(MlirDialectRegistry registry) {
  mlir::moe::registerAllDialects(*unwrap(registry));
}

void mlirRegisterMoEPasses() { mlir::moe::registerPasses(); }
