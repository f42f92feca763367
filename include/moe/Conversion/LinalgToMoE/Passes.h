//===- Passes.h - From exported IR to moe ops -------------------*- C++ -*-===//

#ifndef MOE_CONVERSION_LINALGTOMOE_PASSES_H
#define MOE_CONVERSION_LINALGTOMOE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::moe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "moe/Conversion/LinalgToMoE/Passes.h.inc"

} // namespace mlir::moe

#endif // MOE_CONVERSION_LINALGTOMOE_PASSES_H
