//===- MoEOps.h - Operations of the moe dialect -----------------*- C++ -*-===//

#ifndef MOE_DIALECT_MOEOPS_H
#define MOE_DIALECT_MOEOPS_H

#include "moe/Dialect/MoEAttributes.h"
#include "moe/Dialect/MoEDialect.h"
#include "moe/Dialect/Quantized.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::moe {

class ShapeSignature;

/// Copies the ops of `activation` to the builder's insertion point, applied to
/// the f32 scalars `arguments`, and returns the value that they yield.
Value inlineActivation(OpBuilder &builder, Region &activation,
                       ValueRange arguments);

/// Reports each moe op in `root`, or `root` itself, that no back end can take:
/// one with a tensor encoding, or a dynamic axis that does not count tokens or
/// rows.
LogicalResult verifyStaticSizes(Operation *root);

} // namespace mlir::moe

#include "moe/Dialect/MoEInterfaces.h.inc"

#define GET_OP_CLASSES
#include "moe/Dialect/MoEOps.h.inc"

namespace mlir::moe {

/// Attaches the external model `Model` to every moe op that works on tensors.
template <typename Model>
void attachToTensorOps(MLIRContext *context) {
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (name.hasInterface<ShapeSignatureOpInterface>())
      name.attachInterface<Model>();
}

} // namespace mlir::moe

#endif // MOE_DIALECT_MOEOPS_H
