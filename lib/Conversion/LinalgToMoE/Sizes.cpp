//===- Sizes.cpp - Dynamic sizes as products of symbols -------------------===//

#include "Sizes.h"

#include "ForeignOps.h"
#include "moe/Dialect/MoEOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;
using arith::CmpIPredicate;

static bool isRanked(Value value) {
  return isa<RankedTensorType>(value.getType());
}

static Size getGroupSize(ArrayRef<Size> shape, ReassociationIndicesRef group) {
  return getVolume(shape.slice(group.front(), group.size()));
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

/// Slices that run to the end are written with such a bound.
static bool exceedsAllSizes(const Size &size) {
  return size.isStatic() && size.factor >= int64_t{1} << 62;
}

static std::optional<bool> isLess(const Size &lhs, const Size &rhs) {
  if (lhs.isStatic() && rhs.isStatic())
    return lhs.factor < rhs.factor;
  if (exceedsAllSizes(rhs) || (lhs.isStatic() && lhs.factor < 0))
    return rhs.factor >= 0 ? std::optional(true) : std::nullopt;
  if (lhs == rhs || exceedsAllSizes(lhs) ||
      (lhs.factor >= 0 && rhs.factor <= 0))
    return false;
  return std::nullopt;
}

static std::optional<bool> compare(CmpIPredicate predicate, const Size &lhs,
                                   const Size &rhs) {
  switch (predicate) {
  case CmpIPredicate::slt:
    return isLess(lhs, rhs);
  case CmpIPredicate::sgt:
    return isLess(rhs, lhs);
  case CmpIPredicate::eq:
    if (lhs == rhs || isLess(lhs, rhs) == true || isLess(rhs, lhs) == true)
      return lhs == rhs;
    return std::nullopt;
  case CmpIPredicate::sge:
  case CmpIPredicate::sle:
  case CmpIPredicate::ne:
    if (auto opposite = compare(arith::invertPredicate(predicate), lhs, rhs))
      return !*opposite;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

static std::optional<Size> evaluate(AffineExpr expr, unsigned numDims,
                                    ArrayRef<Size> operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Size(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[numDims + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<Size> lhs = evaluate(binary.getLHS(), numDims, operands);
  std::optional<Size> rhs = evaluate(binary.getRHS(), numDims, operands);
  if (!lhs || !rhs || expr.getKind() == AffineExprKind::Mod)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mul)
    return *lhs * *rhs;
  return expr.getKind() == AffineExprKind::Add ? lhs->plus(*rhs)
                                               : lhs->over(*rhs);
}

static std::optional<Size> evaluate(Operation *op, const Size &lhs,
                                    const Size &rhs) {
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), lhs, rhs);
  if (isa<arith::AndIOp, arith::OrIOp>(op) && lhs.isStatic() && rhs.isStatic())
    return isa<arith::OrIOp>(op) ? lhs.factor | rhs.factor
                                 : lhs.factor & rhs.factor;
  if (op->getResult(0).getType().isInteger(1))
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return lhs * rhs;
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return lhs.plus(rhs * (isa<arith::SubIOp>(op) ? -1 : 1));
  if (isa<arith::CeilDivSIOp, arith::DivSIOp, arith::FloorDivSIOp>(op) ||
      (isa<arith::DivUIOp>(op) && lhs.factor >= 0))
    return lhs.over(rhs);
  if (isa<arith::MaxSIOp, arith::MinSIOp>(op))
    for (auto [low, high] : {std::pair(lhs, rhs), std::pair(rhs, lhs)})
      if (isLess(high, low) == false)
        return isa<arith::MaxSIOp>(op) ? high : low;
  return std::nullopt;
}

std::optional<Size> SizeAnalysis::deriveScalar(Operation *op) {
  if (APInt value; matchPattern(op, m_ConstantInt(&value)))
    return value.getBitWidth() == 1 ? value.getZExtValue()
                                    : value.getSExtValue();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    if (!axis || !type || *axis < 0 || *axis >= type.getRank())
      return std::nullopt;
    return getShape(dim.getSource())[*axis];
  }
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (std::optional<Size> condition = getSize(select.getOperand(0)))
      return getSize(select.getOperand(*condition == 1 ? 1 : 2));
    std::optional<Size> either = getSize(select.getTrueValue());
    return either == getSize(select.getFalseValue()) ? either : std::nullopt;
  }

  SmallVector<Size> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Size> size = getSize(operand);
    if (!size)
      return std::nullopt;
    operands.push_back(*size);
  }
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return evaluate(apply.getMap().getResult(0), apply.getMap().getNumDims(),
                    operands);
  if (isa<arith::ExtUIOp>(op) || (isa<arith::IndexCastOp>(op) &&
                                  !op->getOperand(0).getType().isInteger(1) &&
                                  !op->getResult(0).getType().isInteger(1)))
    return operands[0];
  // How exporters broadcast a size against 1, though it fails for a size of 0.
  if (hasAssumptions && isa<arith::MaxSIOp>(op) && operands[1] == 1 &&
      operands[0].factor > 0)
    return operands[0];
  return operands.size() == 2 ? evaluate(op, operands[0], operands[1])
                              : std::nullopt;
}

std::optional<Size> SizeAnalysis::getSize(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  Type type = scalar.getType();
  if (!op || !(type.isIndex() || type.isSignlessInteger(64) ||
               type.isSignlessInteger(1)))
    return std::nullopt;
  if (!scalars.contains(scalar)) {
    std::optional<Size> size = deriveScalar(op);
    scalars[scalar] = size;
  }
  std::optional<Size> size = scalars.lookup(scalar);
  return size ? normalize(*size) : size;
}

std::optional<Size> SizeAnalysis::getSize(OpFoldResult size) {
  if (auto value = dyn_cast<Value>(size))
    return getSize(value);
  return getConstantIntValue(size);
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

/// Returns an operand that has the dynamic sizes of `result`, or null. For a
/// moe op that holds for all axes but the last.
static Value getShapeSource(OpResult result) {
  Operation *op = result.getOwner();
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return update.getTiedOpOperand(result)->get();
  if (auto sort = SortOp::match(op))
    return sort->keys;
  if (auto scatter = ScatterOp::match(op))
    return scatter->original;
  if (auto gating = dyn_cast<TopKGatingOp>(op))
    return gating.getLogits();
  if (auto gemm = dyn_cast<GroupedGemmOp>(op))
    return gemm.getInput();
  if (isa<tensor::CastOp>(op) || op->hasTrait<OpTrait::Elementwise>())
    return op->getOperands().back();
  return nullptr;
}

std::optional<Size> SizeAnalysis::deriveAxis(OpResult tensor, int64_t axis) {
  Operation *op = tensor.getOwner();
  auto type = cast<RankedTensorType>(tensor.getType());
  if (isa<GroupedGemmOp, TopKGatingOp>(op) && axis + 1 == type.getRank())
    return std::nullopt;
  if (Value source = getShapeSource(tensor); source && isRanked(source))
    return getShape(source)[axis];
  if (auto empty = dyn_cast<tensor::EmptyOp>(op))
    return getSize(empty.getMixedSizes()[axis]);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return getGroupSize(getShape(collapse.getSrc()),
                        collapse.getReassociationIndices()[axis]);
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return getSize(expand.getMixedOutputShape()[axis]);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return getSize(slice.getSizes()[type.getDynamicDimIndex(axis)]);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    if (static_cast<uint64_t>(axis) != concat.getDim())
      return getShape(concat.getInputs().front())[axis];
  if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
    if (auto list = reshape.getShape().getDefiningOp<tensor::FromElementsOp>())
      return getSize(list.getElements()[axis]);
  return std::nullopt;
}

Shape SizeAnalysis::getShape(Value tensor) {
  if (!shapes.contains(tensor)) {
    Shape shape;
    for (auto [axis, extent] :
         llvm::enumerate(cast<ShapedType>(tensor.getType()).getShape())) {
      std::optional<Size> size;
      if (ShapedType::isStatic(extent))
        size = extent;
      else if (auto result = dyn_cast<OpResult>(tensor))
        size = deriveAxis(result, axis);
      if (!size) {
        size.emplace().symbols.push_back(symbols.size());
        symbols.push_back({tensor, static_cast<int64_t>(axis), std::nullopt});
      }
      shape.push_back(*size);
    }
    shapes[tensor] = shape;
  }
  return llvm::map_to_vector<4>(shapes[tensor],
                                [&](Size &size) { return normalize(size); });
}

//===----------------------------------------------------------------------===//
// Assumptions
//===----------------------------------------------------------------------===//

Size SizeAnalysis::normalize(const Size &size) {
  Size result(size.factor);
  for (unsigned symbol : size.symbols) {
    Size single;
    single.symbols.push_back(symbol);
    const std::optional<Size> &equal = symbols[symbol].equal;
    result = result * (equal ? normalize(*equal) : single);
  }
  return result;
}

void SizeAnalysis::assumeEqual(const Size &lhs, const Size &rhs) {
  for (auto [newer, older] : {std::pair(normalize(lhs), normalize(rhs)),
                              std::pair(normalize(rhs), normalize(lhs))}) {
    if (newer.symbols.size() != 1 ||
        (!older.isStatic() && older.symbols.back() >= newer.symbols[0]))
      continue;
    symbols[newer.symbols[0]].equal = older.over(newer.factor);
    return;
  }
}

void SizeAnalysis::assumeValid(Block &block) {
  hasAssumptions = true;
  // Asking in this order numbers the symbols by age.
  auto visit = [&](ValueRange values) {
    for (Value value : llvm::make_filter_range(values, isRanked))
      getShape(value);
  };
  for (Operation &op : block)
    for (Value operand : op.getOperands())
      if (operand.getParentBlock() != &block)
        visit(operand);
  visit(block.getArguments());

  for (Operation &op : block) {
    visit(op.getResults());
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
      if (!test || test.getPredicate() != CmpIPredicate::eq)
        continue;
      std::optional<Size> lhs = getSize(test.getOperand(0));
      std::optional<Size> rhs = getSize(test.getOperand(1));
      if (lhs && rhs)
        assumeEqual(*lhs, *rhs);
    } else if (isa<tensor::CastOp>(op) && isRanked(op.getOperand(0)) &&
               isRanked(op.getResult(0))) {
      for (auto [before, after] : llvm::zip_equal(getShape(op.getOperand(0)),
                                                  getShape(op.getResult(0))))
        assumeEqual(before, after);
    } else if (auto loops = dyn_cast<linalg::LinalgOp>(op)) {
      DenseMap<AffineExpr, Size> extents;
      for (OpOperand &operand : op.getOpOperands())
        if (isRanked(operand.get()))
          for (auto [loop, size] : llvm::zip_equal(
                   loops.getMatchingIndexingMap(&operand).getResults(),
                   getShape(operand.get())))
            if (isa<AffineDimExpr>(loop))
              assumeEqual(extents.try_emplace(loop, size).first->second, size);
    }
  }
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

RankedTensorType raising::getTensorType(ArrayRef<Size> shape,
                                        Type elementType) {
  auto getExtent = [](const Size &size) {
    return size.isStatic() ? size.factor : ShapedType::kDynamic;
  };
  return RankedTensorType::get(llvm::map_to_vector(shape, getExtent),
                               elementType);
}

Value SizeAnalysis::build(ImplicitLocOpBuilder &b, const Size &size) {
  Value product = arith::ConstantIndexOp::create(b, size.factor);
  for (unsigned symbol : size.symbols)
    product = b.createOrFold<arith::MulIOp>(
        tensor::DimOp::create(b, symbols[symbol].tensor, symbols[symbol].axis),
        product);
  return product;
}

/// Returns the runs of axes of `fine` that make up each axis of `coarse`.
static std::optional<SmallVector<ReassociationIndices>>
groupAxes(ArrayRef<Size> fine, ArrayRef<Size> coarse) {
  SmallVector<ReassociationIndices> groups(coarse.size());
  size_t axis = 0;
  for (auto [group, size] : llvm::zip_equal(groups, coarse)) {
    bool isLast = &group == &groups.back();
    do {
      if (axis == fine.size())
        return std::nullopt;
      group.push_back(axis++);
    } while (getGroupSize(fine, group) != size ||
             (isLast && axis < fine.size()));
  }
  return groups;
}

Value SizeAnalysis::reshape(ImplicitLocOpBuilder &b, Value tensor,
                            ArrayRef<Size> shape) {
  Type element = getElementTypeOrSelf(tensor);
  Shape current = getShape(tensor);
  // The cast also keeps the check of a size that is assumed to be static.
  if (Type type = getTensorType(current, element); type != tensor.getType())
    tensor = tensor::CastOp::create(b, type, tensor);
  if (ArrayRef(current) == shape)
    return tensor;

  RankedTensorType type = getTensorType(shape, element);
  if (auto groups = groupAxes(current, shape))
    return tensor::CollapseShapeOp::create(b, type, tensor, *groups);
  auto groups = groupAxes(shape, current);
  if (!groups) {
    Size volume = getVolume(current);
    tensor = reshape(b, tensor, volume);
    groups = groupAxes(shape, volume);
  }
  auto sizes = llvm::map_to_vector(shape, [&](const Size &size) {
    return size.isStatic() ? OpFoldResult(b.getIndexAttr(size.factor))
                           : build(b, size);
  });
  return tensor::ExpandShapeOp::create(b, type, tensor, *groups, sizes);
}

void raising::simplifySizes(Block &block) {
  // Without assumptions, or every assertion would prove itself.
  SizeAnalysis analysis;
  SmallVector<std::pair<Operation *, Size>> known;
  for (Operation &op : block)
    if (op.getNumResults() == 1 && !op.hasTrait<OpTrait::ConstantLike>())
      if (std::optional<Size> size = analysis.getSize(Value(op.getResult(0))))
        known.emplace_back(&op, *size);

  for (const auto &[op, size] : known) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value result = op->getResult(0);
    Type type = result.getType();
    result.replaceAllUsesWith(
        size.isStatic()
            ? arith::ConstantOp::create(b, b.getIntegerAttr(type, size.factor))
            : getValueOrCreateCastToIndexLike(b, b.getLoc(), type,
                                              analysis.build(b, size)));
  }
  for (auto assertion :
       llvm::make_early_inc_range(block.getOps<cf::AssertOp>()))
    if (matchPattern(assertion.getArg(), m_One()))
      assertion.erase();
}
