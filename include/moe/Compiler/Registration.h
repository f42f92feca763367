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

/// Our own parts of the above, for a host that registers upstream's itself. The
/// passes are registered once, however often this is called.
void registerDialect(DialectRegistry &registry);
void registerPasses();

/// The parts that come from upstream MLIR.
void registerUpstreamDialects(DialectRegistry &registry);
void registerUpstreamPasses();

} // namespace mlir::moe

#endif // MOE_COMPILER_REGISTRATION_H
