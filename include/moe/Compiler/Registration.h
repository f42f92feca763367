//===- Registration.h - Dialects and passes of the compiler -----*- C++ -*-===//

#ifndef MOE_COMPILER_REGISTRATION_H
#define MOE_COMPILER_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::moe {

/// Adds every dialect and interface model that the compiler uses.
void registerAllDialects(DialectRegistry &registry);

/// Makes every pass and pipeline that the compiler uses known by name.
void registerAllPasses();

/// The parts of the above that come from upstream MLIR.
void registerUpstreamDialects(DialectRegistry &registry);
void registerUpstreamPasses();

} // namespace mlir::moe

#endif // MOE_COMPILER_REGISTRATION_H
