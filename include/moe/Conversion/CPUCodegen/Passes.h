//===- Passes.h - Code generation for CPUs ----------------------*- C++ -*-===//

#ifndef MOE_CONVERSION_CPUCODEGEN_PASSES_H
#define MOE_CONVERSION_CPUCODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::moe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "moe/Conversion/CPUCodegen/Passes.h.inc"

} // namespace mlir::moe

#endif // MOE_CONVERSION_CPUCODEGEN_PASSES_H
