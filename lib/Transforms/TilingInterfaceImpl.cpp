//===- TilingInterfaceImpl.cpp - Tiling over tokens -----------------------===//

#include "moe/Transforms/TilingInterfaceImpl.h"

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"
#include "moe/Dialect/Tokens.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/TilingInterface.h"

using namespace mlir;
using namespace mlir::moe;

static bool isTokenAxis(const Axis &axis) {
  return axis.extent.kind == Extent::Kind::Tokens;
}

/// The token axes come first in every result.
static unsigned getNumLoops(Operation *op) {
  if (!treatsTokensApart(op))
    return 0;
  return llvm::count_if(ShapeSignature(op).getAxes(), [&](const Axis &axis) {
    return axis.tensor == op->getResult(0) && isTokenAxis(axis);
  });
}

static SmallVector<OpOperand *> getTokenOperands(Operation *op) {
  SmallVector<Axis> firstAxes = ShapeSignature(op).getAxes();
  llvm::erase_if(firstAxes, [](const Axis &axis) { return axis.index != 0; });

  // One value may be both the tokens and a matrix, so each use takes its own.
  SmallVector<OpOperand *> operands;
  for (OpOperand &operand : op->getOpOperands()) {
    auto *axis = llvm::find_if(firstAxes, [&](const Axis &candidate) {
      return candidate.tensor == operand.get();
    });
    if (axis == firstAxes.end())
      continue;
    if (isTokenAxis(*axis))
      operands.push_back(&operand);
    firstAxes.erase(axis);
  }
  return operands;
}

static SmallVector<OpFoldResult> getResultSizes(OpBuilder &b, Operation *op,
                                                unsigned resultNumber) {
  return ShapeSignature(op).reifyResultShapes(b, op->getLoc())[resultNumber];
}

static tensor::ExtractSliceOp extractSlice(OpBuilder &b, Location loc,
                                           Value tensor,
                                           ArrayRef<OpFoldResult> offsets,
                                           ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  return tensor::ExtractSliceOp::create(b, loc, tensor, offsets, sizes,
                                        strides);
}

/// Returns `values` with `leading` in place of the first ones.
static SmallVector<OpFoldResult> withLeading(ArrayRef<OpFoldResult> leading,
                                             SmallVector<OpFoldResult> values) {
  llvm::copy(leading, values.begin());
  return values;
}

static SmallVector<OpFoldResult> getZeros(OpBuilder &b, size_t count) {
  return SmallVector<OpFoldResult>(count, b.getIndexAttr(0));
}

namespace {
struct TokenTiling
    : TilingInterface::ExternalModel<TokenTiling, ShapeSignatureOpInterface> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector<utils::IteratorType>(getNumLoops(op),
                                            utils::IteratorType::parallel);
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    SmallVector<OpFoldResult> sizes = getResultSizes(b, op, 0);
    SmallVector<Range> domain;
    for (OpFoldResult size : ArrayRef(sizes).take_front(getNumLoops(op)))
      domain.push_back({b.getIndexAttr(0), size, b.getIndexAttr(1)});
    return domain;
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    if (sizes.empty() || sizes.size() != getNumLoops(op))
      return failure();

    Location loc = op->getLoc();
    TilingResult result;
    SmallVector<Value> operands = op->getOperands();
    for (OpOperand *operand : getTokenOperands(op)) {
      SmallVector<OpFoldResult> whole =
          tensor::getMixedSizes(b, loc, operand->get());
      auto slice = extractSlice(b, loc, operand->get(),
                                withLeading(offsets, getZeros(b, whole.size())),
                                withLeading(sizes, whole));
      operands[operand->getOperandNumber()] = slice;
      result.generatedSlices.push_back(slice);
    }

    SmallVector<int64_t> tokenShape = decomposeMixedValues(sizes).first;
    Operation *tile = op->clone();
    tile->setOperands(operands);
    for (Value value : tile->getResults()) {
      auto type = cast<RankedTensorType>(value.getType());
      SmallVector<int64_t> shape(type.getShape());
      llvm::copy(tokenShape, shape.begin());
      value.setType(type.clone(shape));
    }
    result.tiledOps = {b.insert(tile)};
    result.tiledValues = tile->getResults();
    return result;
  }

  LogicalResult
  getResultTilePosition(Operation *op, OpBuilder &b, unsigned resultNumber,
                        ArrayRef<OpFoldResult> offsets,
                        ArrayRef<OpFoldResult> sizes,
                        SmallVector<OpFoldResult> &resultOffsets,
                        SmallVector<OpFoldResult> &resultSizes) const {
    resultSizes = withLeading(sizes, getResultSizes(b, op, resultNumber));
    resultOffsets = withLeading(offsets, getZeros(b, resultSizes.size()));
    return success();
  }

  LogicalResult getIterationDomainTileFromResultTile(
      Operation *op, OpBuilder &, unsigned, ArrayRef<OpFoldResult> offsets,
      ArrayRef<OpFoldResult> sizes, SmallVectorImpl<OpFoldResult> &loopOffsets,
      SmallVectorImpl<OpFoldResult> &loopSizes) const {
    unsigned numLoops = getNumLoops(op);
    llvm::append_range(loopOffsets, offsets.take_front(numLoops));
    llvm::append_range(loopSizes, sizes.take_front(numLoops));
    return success(numLoops != 0);
  }

  /// Computes whole tokens, and then takes the part that was asked for.
  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned resultNumber,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    unsigned numLoops = getNumLoops(op);
    FailureOr<TilingResult> result = getTiledImplementation(
        op, b, offsets.take_front(numLoops), sizes.take_front(numLoops));
    if (failed(result))
      return failure();

    Value tile = result->tiledValues[resultNumber];
    ArrayRef<int64_t> shape = cast<ShapedType>(tile.getType()).getShape();
    if (!areConstantIntValues(sizes.drop_front(numLoops),
                              shape.drop_front(numLoops)))
      tile = extractSlice(
          b, op->getLoc(), tile,
          withLeading(getZeros(b, numLoops), llvm::to_vector(offsets)), sizes);
    result->tiledValues = {tile};
    return result;
  }
};
} // namespace

void moe::registerTilingInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, MoEDialect *) {
    attachToTensorOps<TokenTiling>(context);
  });
}
