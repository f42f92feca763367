//===- Tiny.h - A host compiler's own dialect -------------------*- C++ -*-===//

#ifndef TINY_H
#define TINY_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/Pass.h"

namespace tiny {

/// Adds the dialects that a model is written in.
void registerDialects(mlir::DialectRegistry &registry);

/// `tiny-to-moe`: rewrites each `tiny.sparse_mlp` as moe ops.
std::unique_ptr<mlir::Pass> createTinyToMoEPass();

} // namespace tiny

#endif // TINY_H
