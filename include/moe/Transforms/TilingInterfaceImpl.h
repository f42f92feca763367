//===- TilingInterfaceImpl.h - Tiling over tokens ---------------*- C++ -*-===//

#ifndef MOE_TRANSFORMS_TILINGINTERFACEIMPL_H
#define MOE_TRANSFORMS_TILINGINTERFACEIMPL_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::moe {

/// Gives the moe ops TilingInterface. An op has a parallel loop for each token
/// axis if it treats each token on its own, and no loops otherwise.
void registerTilingInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::moe

#endif // MOE_TRANSFORMS_TILINGINTERFACEIMPL_H
