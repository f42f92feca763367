//===- Passes.h - From functions to C entry points --------------*- C++ -*-===//

#ifndef MOE_CONVERSION_HOSTTORUNTIME_PASSES_H
#define MOE_CONVERSION_HOSTTORUNTIME_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::moe {

/// With a public function's name, the symbol of the C function that returns its
/// MoeFunction.
inline constexpr StringLiteral kEntryPointPrefix = "moe_function_";

/// On a public function and on its entry point: "cpu" or a chip.
inline constexpr StringLiteral kTargetAttrName = "moe.target";

/// On a public function: its shape function.
inline constexpr StringLiteral kShapesAttrName = "moe.shapes";

/// On an `llvm.mlir.global` that holds PTX: the names of its kernels.
inline constexpr StringLiteral kKernelsAttrName = "moe.kernels";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "moe/Conversion/HostToRuntime/Passes.h.inc"

} // namespace mlir::moe

#endif // MOE_CONVERSION_HOSTTORUNTIME_PASSES_H
