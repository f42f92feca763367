//===- Passes.h - Passes from linalg to gpu and nvvm ------------*- C++ -*-===//

#ifndef MOE_CONVERSION_LINALGTOGPU_PASSES_H
#define MOE_CONVERSION_LINALGTOGPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::moe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "moe/Conversion/LinalgToGPU/Passes.h.inc"

} // namespace mlir::moe

#endif // MOE_CONVERSION_LINALGTOGPU_PASSES_H
