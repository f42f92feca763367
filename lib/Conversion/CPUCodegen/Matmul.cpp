//===- Matmul.cpp - The matmuls that have a CPU kernel --------------------===//

#include "Matmul.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::moe;

static bool hasContiguousFloatRows(Value operand) {
  auto type = dyn_cast<MemRefType>(operand.getType());
  return type && type.isLastDimUnitStride() &&
         isa<BFloat16Type, Float16Type, Float32Type>(type.getElementType());
}

SmallVector<Matmul> moe::findMatmuls(Operation *root) {
  SmallVector<Matmul> found;
  root->walk([&](linalg::MatmulOp op) {
    ArrayAttr maps = op.getIndexingMaps();
    bool transposed = linalg::MatmulOp::isDefaultIndexingMaps(maps);
    if ((transposed ||
         linalg::MatmulTransposeBOp::isDefaultIndexingMaps(maps)) &&
        llvm::all_of(op->getOperands(), hasContiguousFloatRows) &&
        getElementTypeOrSelf(op.getOutputs()[0]).isF32())
      found.push_back({op, op.getInputs()[0], op.getInputs()[1],
                       op.getOutputs()[0], transposed});
  });
  return found;
}
