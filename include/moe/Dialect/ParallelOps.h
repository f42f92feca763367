//===- ParallelOps.h - Ops for many ranks -----------------------*- C++ -*-===//

#ifndef MOE_DIALECT_PARALLELOPS_H
#define MOE_DIALECT_PARALLELOPS_H

#include "moe/Dialect/MoEDialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::moe {

/// On an argument that is part of a larger tensor: for each axis, the beginning
/// and the end of every range that it keeps, or none if it keeps all.
inline constexpr StringLiteral kShardAttrName = "moe.shard";

/// On a function with collectives: strings that must be alike on all its ranks.
inline constexpr StringLiteral kAgreementAttrName = "moe.agreement";

LogicalResult verifyCollective(Operation *op);

/// Returns the type of `tensor` with axis 0 dynamic.
RankedTensorType getTypeOfAnyRows(Value tensor);

} // namespace mlir::moe

#include "moe/Dialect/ParallelInterfaces.h.inc"

#define GET_OP_CLASSES
#include "moe/Dialect/ParallelOps.h.inc"

#endif // MOE_DIALECT_PARALLELOPS_H
