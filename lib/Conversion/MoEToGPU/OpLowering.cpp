//===- OpLowering.cpp - One moe op as kernel launches ---------------------===//

#include "OpLowering.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

Buffer OpLowering::read(Value tensor) {
  if (!tensor)
    return {};
  if (Buffer buffer = written.lookup(tensor))
    return buffer;
  auto type = cast<RankedTensorType>(tensor.getType());
  Value buffer = bufferization::ToBufferOp::create(
      host, MemRefType::get(type.getShape(), type.getElementType()), tensor,
      /*read_only=*/true);
  return cast<Buffer>(buffer);
}

Buffer OpLowering::write(Value result) {
  ReifiedRankedShapedTypeDims shapes;
  // This cannot fail for a verified moe op.
  (void)reifyResultShapes(host, result.getDefiningOp(), shapes);
  auto shape = llvm::map_to_vector(
      shapes[cast<OpResult>(result).getResultNumber()], [&](OpFoldResult size) {
        std::optional<int64_t> known = getConstantIntValue(size);
        return known ? I64(*known) : host.fromIndex(cast<Value>(size));
      });
  return written[result] = host.allocate(shape, getElementTypeOrSelf(result));
}

/// Takes the sizes of `tensor` from `buffer`. An op that shares a kernel with
/// its producer needs them before the tensor has been written.
static void forwardSizes(Value tensor, Buffer buffer) {
  for (Operation *user : llvm::make_early_inc_range(tensor.getUsers())) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    if (!dim)
      continue;
    OpBuilder b(dim);
    dim.replaceAllUsesWith(
        b.createOrFold<memref::DimOp>(dim.getLoc(), buffer, dim.getIndex()));
    dim.erase();
  }
}

void OpLowering::finish() {
  llvm::SetVector<Operation *> replaced;
  for (auto [result, buffer] : written) {
    forwardSizes(result, buffer);
    MemRefType type = buffer.getType();
    Value tensor = bufferization::ToTensorOp::create(
        host, RankedTensorType::get(type.getShape(), type.getElementType()),
        buffer,
        /*restrict=*/true, /*writable=*/true);
    if (tensor.getType() != result.getType())
      tensor = tensor::CastOp::create(host, result.getType(), tensor);
    result.replaceAllUsesWith(tensor);
    replaced.insert(result.getDefiningOp());
  }
  for (Operation *op : replaced)
    op->erase();
}

LogicalResult OpLowering::checkLimit(StringRef what, int64_t actual,
                                     int64_t limit) {
  if (actual <= limit)
    return success();
  return root->emitOpError() << "on the GPU expects at most " << limit << " "
                             << what << ", but got " << actual;
}

LogicalResult OpLowering::run() {
  LogicalResult result =
      llvm::TypeSwitch<Operation *, LogicalResult>(root)
          .Case<TopKGatingOp, MapExpertsOp, PackRoutingOp, PermuteOp,
                UnpermuteOp, CombineOp, CountTokensOp, AlignBlocksOp,
                GroupedGemmOp, ActivationOp, DispatchFFNCombineOp>(
              [&](auto op) { return lower(op); })
          .Default([](Operation *op) {
            return op->emitOpError("has no lowering for the GPU");
          });
  if (succeeded(result))
    finish();
  return result;
}
