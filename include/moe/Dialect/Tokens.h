//===- Tokens.h - Which ops keep their tokens apart -------------*- C++ -*-===//

#ifndef MOE_DIALECT_TOKENS_H
#define MOE_DIALECT_TOKENS_H

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::moe {

/// Whether `op` is a moe op in which each token's results follow from that
/// token alone. Its ShapeSignature tells which axes count tokens.
bool treatsTokensApart(Operation *op);

} // namespace mlir::moe

#endif // MOE_DIALECT_TOKENS_H
