//===- Definitions.cpp - The meaning of ops, element by element -----------===//

#include "ForeignOps.h"
#include "Terms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;

static bool isScalarFunction(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumOperands() != 0 &&
         op->getNumResults() == 1 && isMemoryEffectFree(op);
}

//===----------------------------------------------------------------------===//
// linalg
//===----------------------------------------------------------------------===//

/// Reads the body of a linalg op at one point of its loops.
class TermGraph::BodyReader {
public:
  BodyReader(TermGraph &graph, linalg::LinalgOp op, ArrayRef<Index> loops)
      : graph(graph), op(op), loops(loops) {}

  const Term *read(Value scalar) {
    if (const Term *term = known.lookup(scalar))
      return term;
    const Term *term = readAnew(scalar);
    return known[scalar] = term ? term : graph.getUnknown();
  }

  const Term *readOperand(OpOperand &operand) {
    if (!isa<RankedTensorType>(operand.get().getType()))
      return read(operand.get());
    Indices indices;
    for (AffineExpr expr : op.getMatchingIndexingMap(&operand).getResults()) {
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        indices.push_back(loops[loop.getPosition()]);
      else if (auto constant = dyn_cast<AffineConstantExpr>(expr))
        indices.emplace_back(Size(constant.getValue()));
      else
        return graph.getUnknown();
    }
    return graph.getElement(operand.get(), indices);
  }

private:
  const Term *readAnew(Value scalar) {
    if (TypedAttr constant; matchPattern(scalar, m_Constant(&constant)))
      return graph.getConstant(constant);
    if (auto argument = dyn_cast<BlockArgument>(scalar)) {
      if (argument.getOwner() != op.getBlock())
        return nullptr;
      // An accumulator differs from one iteration to the next.
      OpOperand *operand = op.getMatchingOpOperand(argument);
      return op.isDpsInit(operand) && op.getNumReductionLoops() != 0
                 ? nullptr
                 : readOperand(*operand);
    }
    if (!scalar.getType().isInteger(1))
      if (std::optional<Size> size = graph.sizes.getSize(scalar))
        return graph.getPosition(Index(*size));

    Operation *producer = scalar.getDefiningOp();
    if (auto index = dyn_cast<linalg::IndexOp>(producer))
      return index->getBlock() == op.getBlock()
                 ? graph.getPosition(loops[index.getDim()])
                 : nullptr;
    if (auto extract = dyn_cast<tensor::ExtractOp>(producer)) {
      Indices indices;
      for (auto [index, extent] : llvm::zip_equal(
               extract.getIndices(), graph.sizes.getShape(extract.getTensor())))
        indices.push_back(graph.lookUp(read(index), extent));
      return graph.getElement(extract.getTensor(), indices);
    }
    if (!isScalarFunction(producer))
      return nullptr;
    return graph.getApply(
        producer, llvm::map_to_vector(producer->getOperands(),
                                      [&](Value v) { return read(v); }));
  }

  TermGraph &graph;
  linalg::LinalgOp op;
  ArrayRef<Index> loops;
  DenseMap<Value, const Term *> known;
};

const Term *TermGraph::defineByLoops(linalg::LinalgOp op, const Term *element) {
  unsigned position = cast<OpResult>(element->tensor).getResultNumber();
  OpOperand *init = op.getDpsInitOperand(position);
  AffineMap map = op.getMatchingIndexingMap(init);
  if (!op.hasPureTensorSemantics() ||
      !map.dropZeroResults().isProjectedPermutation())
    return nullptr;

  Indices loops(op.getNumLoops());
  for (auto [expr, index] : llvm::zip_equal(map.getResults(), element->indices))
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;
    else if (index != Index())
      return nullptr;

  SmallVector<const Variable *> reduced;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    Value operand;
    unsigned axis;
    if (map.isFunctionOfDim(loop))
      continue;
    if (failed(op.mapIterationSpaceDimToOperandDim(loop, operand, axis)))
      return nullptr;
    reduced.push_back(createVariable(sizes.getShape(operand)[axis]));
    loops[loop] = reduced.back();
  }

  BodyReader reader(*this, op, loops);
  Value yielded = op.getBlock()->getTerminator()->getOperand(position);
  if (reduced.empty())
    return reader.read(yielded);

  Operation *combiner = yielded.getDefiningOp();
  std::optional<TypedAttr> neutral =
      combiner ? arith::getNeutralElement(combiner) : std::nullopt;
  Value accumulator = op.getMatchingBlockArgument(init);
  if (!neutral || llvm::count(combiner->getOperands(), accumulator) != 1)
    return nullptr;
  Value body = combiner->getOperand(combiner->getOperand(0) == accumulator);
  const Term *total = getReduce(combiner, reduced, reader.read(body));
  const Term *start = reader.readOperand(*init);
  return skipViews(start)->value == *neutral
             ? total
             : getApply(combiner, {total, start});
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

std::optional<std::pair<Choice, Index>>
TermGraph::matchScatter(const Term *element) {
  Operation *op = element->tensor ? element->tensor.getDefiningOp() : nullptr;
  std::optional<ScatterOp> scatter = op ? ScatterOp::match(op) : std::nullopt;
  if (!scatter)
    return std::nullopt;
  Shape shape = sizes.getShape(element->tensor);
  int64_t rank = shape.size();
  Size count = getVolume(sizes.getShape(scatter->updates));
  if (getVolume(sizes.getShape(scatter->indices)) != count * rank)
    return std::nullopt;

  // Update n must go to the nth id's token, and within it to that id.
  Index update = createVariable(count);
  Indices target;
  for (int64_t axis : llvm::seq(rank))
    target.push_back(lookUp(
        getElementAt(scatter->indices, update * rank + Index(Size(axis))),
        shape[axis]));
  for (int64_t axis : llvm::seq(rank)) {
    std::optional<Choice> choice =
        getChoice(target[axis], Variable::Kind::Lookup);
    if (!choice)
      continue;
    auto getToken = [&](ArrayRef<Index> place) {
      Indices indices(place);
      Shape tokens = shape;
      indices[axis] = Index();
      tokens[axis] = 1;
      return linearize(indices, tokens);
    };
    if (choice->token * choice->gating.getK() + choice->slot != update ||
        choice->token != getToken(target) ||
        count != getVolume(sizes.getShape(choice->gating.getIds())))
      break;
    return std::pair(Choice{choice->gating, getToken(element->indices), {}},
                     element->indices[axis]);
  }
  return std::nullopt;
}

/// The element is known only for an expert that is known to be chosen, or not.
const Term *TermGraph::defineByScatter(const Term *element) {
  auto match = matchScatter(element);
  if (!match)
    return nullptr;
  auto [token, expert] = *match;
  ScatterOp scatter = *ScatterOp::match(element->tensor.getDefiningOp());
  const Term *original = getElement(scatter.original, element->indices);

  std::optional<Choice> choice = getChoice(expert, Variable::Kind::OtherExpert);
  if (choice && choice->hasSameToken(token))
    return original;
  choice = getChoice(expert, Variable::Kind::Lookup);
  if (!choice || !choice->hasSameToken(token))
    return nullptr;
  const Term *update = getElementAt(
      scatter.updates, token.token * token.gating.getK() + choice->slot);
  return scatter.combiner ? getApply(scatter.combiner, {update, original})
                          : update;
}

//===----------------------------------------------------------------------===//
// tensor
//===----------------------------------------------------------------------===//

const Term *TermGraph::defineByStack(tensor::ConcatOp op, const Term *element) {
  Indices indices(ArrayRef(element->indices));
  Size size = sizes.getShape(op.getInputs().front())[op.getDim()];
  auto parts = indices[op.getDim()].divide(size);
  if (!parts)
    return nullptr;
  Index position = parts->first;
  indices[op.getDim()] = parts->second;
  SmallVector<const Term *> layers;
  for (Value input : op.getInputs()) {
    if (sizes.getShape(input)[op.getDim()] != size)
      return nullptr;
    layers.push_back(getElement(input, indices));
  }
  std::optional<Size> constant = position.getConstant();
  return constant && position.isBelow(layers.size()) ? layers[constant->factor]
                                                     : roll(layers, position);
}

/// Exporters join the columns of a scatter's indices by inserting each.
const Term *TermGraph::defineByInsertion(tensor::InsertSliceOp op,
                                         const Term *element) {
  Indices indices(ArrayRef(element->indices));
  if (indices.empty())
    return nullptr;
  std::optional<Size> column = indices.back().getConstant();
  Shape shape = sizes.getShape(op.getDest());
  shape.back() = 1;
  int64_t offset = op.getStaticOffsets().back();
  if (!column || !column->isStatic() || ShapedType::isDynamic(offset) ||
      sizes.getShape(op.getSource()) != shape || !op.hasUnitStride())
    return nullptr;
  if (offset != column->factor)
    return getElement(op.getDest(), indices);
  indices.back() = Index();
  return getElement(op.getSource(), indices);
}

static std::optional<Indices> getSourceIndices(tensor::ExtractSliceOp slice,
                                               ArrayRef<Index> indices) {
  Indices result;
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  for (auto [axis, offset, stride] :
       llvm::enumerate(slice.getStaticOffsets(), slice.getStaticStrides())) {
    if (ShapedType::isDynamic(offset) || ShapedType::isDynamic(stride))
      return std::nullopt;
    Index index = dropped[axis] ? Index() : indices.consume_front();
    result.push_back(index * stride + Index(Size(offset)));
  }
  return result;
}

const Term *TermGraph::defineBy(Operation *op, const Term *element) {
  ArrayRef<Index> indices = element->indices;
  if (SplatElementsAttr splat; matchPattern(op, m_Constant(&splat)))
    return getConstant(splat.getSplatValue<TypedAttr>());
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
    return nullptr;
  if (auto loops = dyn_cast<linalg::LinalgOp>(op))
    return defineByLoops(loops, element);
  if (isa<tensor::CastOp>(op))
    return getElement(op->getOperand(0), indices);
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
          op)) {
    const Term *source = getElementAt(
        op->getOperand(0), linearize(indices, sizes.getShape(element->tensor)));
    return source->tensor ? source : nullptr;
  }
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    std::optional<Indices> source = getSourceIndices(slice, indices);
    return source ? getElement(slice.getSource(), *source) : nullptr;
  }
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return defineByStack(concat, element);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return defineByInsertion(insert, element);
  if (isScalarFunction(op) &&
      llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
    return getApply(op, llvm::map_to_vector(op->getOperands(), [&](Value v) {
                      return getElement(v, indices);
                    }));

  auto gating = dyn_cast<TopKGatingOp>(op);
  if (gating && isPlainTopK(gating) && element->tensor == gating.getWeights()) {
    Indices source(indices);
    source.back() = *getIndex(getElement(gating.getIds(), indices));
    return getElement(gating.getLogits(), source);
  }
  return defineByScatter(element);
}

const Term *TermGraph::define(const Term *term) {
  Operation *op = term->tensor ? term->tensor.getDefiningOp() : nullptr;
  if (!op)
    return nullptr;
  if (auto found = definitions.find(term); found != definitions.end())
    return found->second;
  const Term *definition = defineBy(op, term);
  return definitions[term] = definition;
}
