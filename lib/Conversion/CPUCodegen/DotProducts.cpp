//===- DotProducts.cpp - Matmuls whose operands lie along K ---------------===//

#include "DotProducts.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::moe;

static bool hasContiguousFloatRows(Value operand) {
  auto type = dyn_cast<MemRefType>(operand.getType());
  return type && type.isLastDimUnitStride() &&
         isa<BFloat16Type, Float16Type, Float32Type>(type.getElementType());
}

SmallVector<DotProducts> moe::findDotProducts(Operation *root) {
  SmallVector<DotProducts> found;
  root->walk([&](linalg::MatmulOp op) {
    if (linalg::MatmulTransposeBOp::isDefaultIndexingMaps(
            op.getIndexingMaps()) &&
        llvm::all_of(op->getOperands(), hasContiguousFloatRows) &&
        getElementTypeOrSelf(op.getOutputs()[0]).isF32())
      found.push_back(
          {op, op.getInputs()[0], op.getInputs()[1], op.getOutputs()[0]});
  });
  return found;
}
