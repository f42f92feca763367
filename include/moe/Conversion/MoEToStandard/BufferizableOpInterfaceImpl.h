//===- BufferizableOpInterfaceImpl.h - One-shot bufferization ---*- C++ -*-===//

#ifndef MOE_CONVERSION_MOETOSTANDARD_BUFFERIZABLEOPINTERFACEIMPL_H
#define MOE_CONVERSION_MOETOSTANDARD_BUFFERIZABLEOPINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::moe {

/// Lets one-shot bufferization take the moe ops. Each only reads its operands,
/// and becomes its decomposition on buffers, with new ones for its results.
void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::moe

#endif // MOE_CONVERSION_MOETOSTANDARD_BUFFERIZABLEOPINTERFACEIMPL_H
