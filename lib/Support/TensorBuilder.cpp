//===- TensorBuilder.cpp - Shorthand for code on tensors ------------------===//

#include "moe/Support/TensorBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <limits>

using namespace mlir;
using namespace mlir::moe;

static unsigned getRank(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Value TensorBuilder::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value TensorBuilder::index(OpFoldResult value) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), value);
}

Value TensorBuilder::i32(int32_t value) {
  return arith::ConstantOp::create(*this, getI32IntegerAttr(value));
}

Value TensorBuilder::i64(int64_t value) {
  return arith::ConstantOp::create(*this, getI64IntegerAttr(value));
}

Value TensorBuilder::f32(float value) {
  return arith::ConstantOp::create(*this, getF32FloatAttr(value));
}

Value TensorBuilder::zero(Type type) {
  if (isa<Float8E8M0FNUType>(type))
    return bitcast(zero(getI8Type()), type);
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value TensorBuilder::bitcast(Value scalar, Type type) {
  if (scalar.getType() == type)
    return scalar;
  return arith::BitcastOp::create(*this, type, scalar);
}

Value TensorBuilder::select(Value condition, Value ifTrue, Value ifFalse) {
  return arith::SelectOp::create(*this, condition, ifTrue, ifFalse);
}

Value TensorBuilder::isZero(Value value) {
  return arith::CmpFOp::create(*this, arith::CmpFPredicate::OEQ, value, f32(0));
}

Value TensorBuilder::isInfinite(Value value) {
  Value magnitude = math::AbsFOp::create(*this, value);
  return arith::CmpFOp::create(*this, arith::CmpFPredicate::OEQ, magnitude,
                               f32(std::numeric_limits<float>::infinity()));
}

Value TensorBuilder::convert(Value scalar, Type type) {
  if (type.isIntOrIndex())
    return getValueOrCreateCastToIndexLike(*this, getLoc(), type, scalar);
  return convertScalarToDtype(*this, getLoc(), scalar, type,
                              /*isUnsignedCast=*/false);
}

Value TensorBuilder::isInRange(Value integer, Value end) {
  Value wide = convert(integer, getI64Type());
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, wide,
                               convert(end, getI64Type()));
}

Value TensorBuilder::product(ArrayRef<OpFoldResult> sizes) {
  Value result = index(1);
  for (OpFoldResult size : sizes)
    result = createOrFold<arith::MulIOp>(result, index(size));
  return result;
}

Value TensorBuilder::flatIndex(ValueRange indices,
                               ArrayRef<OpFoldResult> sizes) {
  Value result = index(0);
  for (auto [position, size] : llvm::zip_equal(indices, sizes))
    result = createOrFold<arith::AddIOp>(
        position, createOrFold<arith::MulIOp>(index(size), result));
  return result;
}

Value TensorBuilder::computeIf(Value condition, function_ref<Value()> compute,
                               Value fallback) {
  auto computeOne = [&] { return SmallVector<Value>{compute()}; };
  return updateIf(condition, fallback, computeOne).front();
}

SmallVector<Value>
TensorBuilder::updateIf(Value condition, ValueRange values,
                        function_ref<SmallVector<Value>()> compute) {
  auto ifOp = scf::IfOp::create(
      *this, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, compute()); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, values); });
  return ifOp.getResults();
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

Sizes TensorBuilder::sizes(Value tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

Sizes TensorBuilder::leadingSizes(Value tensor) {
  Sizes result = sizes(tensor);
  result.pop_back();
  return result;
}

Value TensorBuilder::empty(ArrayRef<OpFoldResult> sizes, Type elementType) {
  return tensor::EmptyOp::create(*this, sizes, elementType);
}

Value TensorBuilder::filled(ArrayRef<OpFoldResult> sizes, Value scalar) {
  return linalg::FillOp::create(*this, scalar, empty(sizes, scalar.getType()))
      .getResult(0);
}

Value TensorBuilder::extract(Value tensor, ValueRange indices) {
  return tensor::ExtractOp::create(*this, tensor, indices);
}

Value TensorBuilder::insert(Value scalar, Value tensor, ValueRange indices) {
  return tensor::InsertOp::create(*this, scalar, tensor, indices);
}

Value TensorBuilder::slice(Value tensor, ArrayRef<OpFoldResult> offsets,
                           ArrayRef<OpFoldResult> sizes, unsigned droppedAxes) {
  SmallVector<int64_t> shape;
  SmallVector<Value> dynamicSizes;
  dispatchIndexOpFoldResults(sizes.drop_front(droppedAxes), dynamicSizes,
                             shape);
  auto type = cast<RankedTensorType>(tensor.getType()).clone(shape);
  return tensor::ExtractSliceOp::create(*this, type, tensor, offsets, sizes,
                                        Sizes(sizes.size(), getIndexAttr(1)));
}

/// Groups the first `count` of `rank` axes, and leaves the others alone.
static SmallVector<ReassociationIndices> mergeLeadingAxes(int64_t count,
                                                          size_t rank) {
  SmallVector<ReassociationIndices> groups;
  if (rank == 1)
    return groups;
  llvm::append_range(groups.emplace_back(), llvm::seq(count));
  for (int64_t axis : llvm::seq(count, static_cast<int64_t>(rank)))
    groups.push_back({axis});
  return groups;
}

Value TensorBuilder::flatten(Value tensor, unsigned keptAxes) {
  auto type = cast<RankedTensorType>(tensor.getType());
  int64_t numMerged = type.getRank() - keptAxes;
  if (numMerged == 1)
    return tensor;
  if (numMerged == 0) {
    SmallVector<int64_t> shape = {1};
    llvm::append_range(shape, type.getShape());
    return tensor::ExpandShapeOp::create(*this, type.clone(shape), tensor,
                                         mergeLeadingAxes(2, shape.size()));
  }
  // Upstream cannot bufferize the merging of an empty and a dynamic axis.
  if (llvm::is_contained(type.getShape().take_front(numMerged), 0)) {
    Sizes shape = {getIndexAttr(0)};
    llvm::append_range(shape, llvm::drop_begin(sizes(tensor), numMerged));
    return empty(shape, type.getElementType());
  }
  return tensor::CollapseShapeOp::create(
      *this, tensor, mergeLeadingAxes(numMerged, type.getRank()));
}

Value TensorBuilder::unflatten(Value matrix,
                               ArrayRef<OpFoldResult> leadingSizes) {
  if (leadingSizes.size() == 1)
    return matrix;
  Sizes shape(leadingSizes);
  shape.push_back(sizes(matrix).back());
  SmallVector<int64_t> known = decomposeMixedValues(shape).first;
  auto type = cast<RankedTensorType>(matrix.getType());
  if (!leadingSizes.empty() && ShapedType::isStaticShape(known))
    return tensor::ExpandShapeOp::create(
        *this, type.clone(known), matrix,
        mergeLeadingAxes(int64_t(leadingSizes.size()), shape.size()));
  // Upstream cannot lower every dynamic expansion, so this is a copy.
  return generate(shape, type.getElementType(), {}, [&](ValueRange) {
    SmallVector<Value> indices = loopIndices(shape.size());
    Value column = indices.pop_back_val();
    return extract(matrix, {flatIndex(indices, leadingSizes), column});
  });
}

Value TensorBuilder::iota(ArrayRef<OpFoldResult> sizes) {
  return generate(sizes, getI64Type(), {}, [&](ValueRange) {
    return flatIndex(loopIndices(sizes.size()), sizes);
  });
}

Value TensorBuilder::convertElements(Value tensor, Type elementType) {
  if (getElementTypeOrSelf(tensor) == elementType)
    return tensor;
  return generate(sizes(tensor), elementType, tensor,
                  [](ValueRange elements) { return elements[0]; });
}

//===----------------------------------------------------------------------===//
// Structured ops
//===----------------------------------------------------------------------===//

/// Builds a linalg.generic whose loops are parallel if `initMap` uses them.
static Value buildGeneric(TensorBuilder &b, ValueRange inputs, Value init,
                          AffineMap initMap, TensorBuilder::ScalarBody body) {
  unsigned numLoops = initMap.getNumDims();
  SmallVector<AffineMap> maps;
  for (Value input : inputs)
    maps.push_back(
        b.getMultiDimIdentityMap(numLoops).getSliceMap(0, getRank(input)));
  maps.push_back(initMap);

  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(numLoops))
    iterators.push_back(initMap.isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);

  auto generic = linalg::GenericOp::create(
      b, init.getType(), inputs, init, maps, iterators,
      [&](OpBuilder &, Location, ValueRange elements) {
        Value result = body(elements);
        linalg::YieldOp::create(b,
                                b.convert(result, getElementTypeOrSelf(init)));
      });
  return generic.getResult(0);
}

Value TensorBuilder::generate(ArrayRef<OpFoldResult> sizes, Type elementType,
                              ValueRange inputs, ScalarBody body) {
  return buildGeneric(
      *this, inputs, empty(sizes, elementType),
      getMultiDimIdentityMap(sizes.size()),
      [&](ValueRange elements) { return body(elements.drop_back()); });
}

Value TensorBuilder::update(Value tensor, ValueRange inputs, ScalarBody body) {
  return buildGeneric(*this, inputs, tensor,
                      getMultiDimIdentityMap(getRank(tensor)), body);
}

Value TensorBuilder::reduce(ValueRange inputs, Value init, unsigned axis,
                            ScalarBody body) {
  AffineMap map = getMultiDimIdentityMap(getRank(init) + 1).dropResult(axis);
  return buildGeneric(*this, inputs, init, map, body);
}

Value TensorBuilder::loopIndex(unsigned axis) {
  return linalg::IndexOp::create(*this, axis);
}

SmallVector<Value> TensorBuilder::loopIndices(unsigned numAxes) {
  SmallVector<Value> indices;
  for (unsigned axis : llvm::seq(numAxes))
    indices.push_back(loopIndex(axis));
  return indices;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

SmallVector<Value> TensorBuilder::loop(ArrayRef<OpFoldResult> sizes,
                                       ValueRange inits, LoopBody body) {
  SmallVector<Value> begins(sizes.size(), index(0));
  SmallVector<Value> steps(sizes.size(), index(1));
  SmallVector<Value> ends =
      getValueOrCreateConstantIndexOp(*this, getLoc(), sizes);
  auto buildBody = [&](OpBuilder &, Location, ValueRange indices,
                       ValueRange carried) { return body(indices, carried); };
  return scf::buildLoopNest(*this, getLoc(), begins, ends, steps, inits,
                            buildBody)
      .results;
}

Value TensorBuilder::updateTiles(
    ArrayRef<OpFoldResult> sizes, Value tensor,
    function_ref<Tile(ValueRange)> locate,
    function_ref<Value(ValueRange, const Tile &, Value)> update) {
  // An index space without axes has one point, whose tile is the whole.
  if (sizes.empty())
    return update({}, locate({}), tensor);

  auto forall =
      scf::ForallOp::create(*this, sizes, tensor, /*mapping=*/std::nullopt);
  InsertionGuard guard(*this);
  setInsertionPoint(forall.getTerminator());
  SmallVector<Value> indices = forall.getInductionVars();
  Value shared = forall.getRegionIterArgs().front();
  Tile tile = locate(indices);
  Value updated = update(
      indices, tile, slice(shared, tile.offsets, tile.sizes, tile.droppedAxes));

  setInsertionPointToStart(forall.getTerminator().getBody());
  tensor::ParallelInsertSliceOp::create(
      *this, updated, shared, tile.offsets, tile.sizes,
      Sizes(tile.sizes.size(), getIndexAttr(1)));
  return forall.getResult(0);
}
