//===- Dialect.h - Registration through MLIR's C API --------------*- C -*-===//
//
// For a host that uses upstream's C API. These functions must share its copy of
// MLIR, so they are in the static library MoE::Registration, and not in
// libmoe_compiler, which hides a copy of its own.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_C_DIALECT_H
#define MOE_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The dialect alone.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(MoE, moe);

/// Adds the dialect and its interface models, and all of upstream's that our
/// pipelines use.
MLIR_CAPI_EXPORTED void mlirRegisterMoEDialects(MlirDialectRegistry registry);

/// Makes our passes and pipelines known by name. May be called again.
MLIR_CAPI_EXPORTED void mlirRegisterMoEPasses(void);

#ifdef __cplusplus
}
#endif

#endif // MOE_C_DIALECT_H
