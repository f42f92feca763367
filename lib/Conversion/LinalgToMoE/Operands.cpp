//===- Operands.cpp - From terms back to tensors and regions --------------===//

#include "Operands.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::raising;

bool raising::isSupportedFloat(Type type) {
  return type.isBF16() || type.isF16() || type.isF32();
}

Value raising::convert(ImplicitLocOpBuilder &b, Value value, Type elementType) {
  Type from = getElementTypeOrSelf(value), type = elementType;
  if (from == elementType)
    return value;
  if (auto tensor = dyn_cast<ShapedType>(value.getType()))
    type = tensor.clone(elementType);
  if (from.isIndex() || elementType.isIndex())
    return arith::IndexCastOp::create(b, type, value);
  if (isa<IntegerType>(from))
    return from.getIntOrFloatBitWidth() < elementType.getIntOrFloatBitWidth()
               ? arith::ExtSIOp::create(b, type, value).getResult()
               : arith::TruncIOp::create(b, type, value).getResult();
  if (from.getIntOrFloatBitWidth() == elementType.getIntOrFloatBitWidth())
    return convert(b, convert(b, value, b.getF32Type()), elementType);
  if (from.getIntOrFloatBitWidth() < elementType.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

//===----------------------------------------------------------------------===//
// Stored
//===----------------------------------------------------------------------===//

static std::optional<Stored>
matchLayout(SizeAnalysis &sizes, const Term *element, ArrayRef<Axis> axes) {
  Shape shape = sizes.getShape(element->tensor);
  Index place = linearize(element->indices, shape);
  auto order = llvm::to_vector<3>(llvm::seq<int64_t>(axes.size()));
  do {
    Indices indices;
    Shape extents;
    for (int64_t axis : order) {
      indices.push_back(axes[axis].index);
      extents.push_back(axes[axis].extent);
    }
    if (getVolume(extents) != getVolume(shape))
      break;
    if (linearize(indices, extents) == place)
      return Stored{element->tensor, order, extents};
  } while (std::next_permutation(order.begin(), order.end()));
  return std::nullopt;
}

std::optional<Stored> Stored::find(Algebra &algebra, const Term *term,
                                   ArrayRef<Axis> axes) {
  std::optional<Stored> earliest;
  for (; term; term = algebra.step(term)) {
    if (earliest && term->applies<arith::TruncFOp>())
      break;
    if (term->tensor)
      if (auto stored = matchLayout(algebra.sizes, term, axes))
        earliest = std::move(stored);
  }
  return earliest;
}

Type Stored::getElementType() const { return getElementTypeOrSelf(tensor); }

bool Stored::isTransposed() const {
  auto swapped = order;
  std::swap(swapped.end()[-1], swapped.end()[-2]);
  return llvm::is_sorted(swapped);
}

Value Stored::buildView(ImplicitLocOpBuilder &b, SizeAnalysis &sizes) const {
  return sizes.reshape(b, tensor, shape);
}

static Value buildEmpty(ImplicitLocOpBuilder &b, SizeAnalysis &sizes,
                        ArrayRef<Size> shape, Type elementType) {
  SmallVector<Value> dynamic;
  for (const Size &size : shape)
    if (!size.isStatic())
      dynamic.push_back(sizes.build(b, size));
  return tensor::EmptyOp::create(b, getTensorType(shape, elementType), dynamic);
}

Value Stored::build(ImplicitLocOpBuilder &b, SizeAnalysis &sizes) const {
  Value view = buildView(b, sizes);
  if (isInOrder())
    return view;
  SmallVector<int64_t> permutation = invertPermutationVector(order);
  Value empty =
      buildEmpty(b, sizes, applyPermutation(ArrayRef(shape), permutation),
                 getElementType());
  return linalg::TransposeOp::create(b, view, empty, permutation)->getResult(0);
}

//===----------------------------------------------------------------------===//
// Formula
//===----------------------------------------------------------------------===//

/// Whether `op` may stand in an activation, and keeps its meaning in f32.
static bool isPortable(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::BitcastOp>(op) && isSpeculatable(op) &&
         !isa<arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp>(op);
}

Formula::Formula(Algebra &algebra, Product product,
                 function_ref<bool(const Term *)> isInput)
    : algebra(algebra), product(std::move(product)) {
  DenseSet<const Term *> seen;
  auto visit = [&](const Term *term, auto &visit) -> void {
    if (obstacle || !seen.insert(term).second)
      return;
    if (isInput(term))
      return inputs.push_back(term);
    const Term *simple = algebra.simplify(term);
    if (!simple->value &&
        (simple->kind != Term::Kind::Apply || !isPortable(simple->op))) {
      obstacle = simple;
      return;
    }
    for (const Term *operand : simple->operands)
      visit(operand, visit);
    steps.push_back(term);
  };
  for (const Term *term : this->product.getTerms())
    visit(term, visit);
}

Value Formula::build(ImplicitLocOpBuilder &b, ValueRange arguments) const {
  auto widen = [&](Type type) {
    return isa<FloatType>(type) ? b.getF32Type() : type;
  };
  auto buildNumber = [&](double number) -> Value {
    return arith::ConstantOp::create(b, b.getF32FloatAttr(number));
  };
  DenseMap<const Term *, Value> values;
  for (auto [input, argument] : llvm::zip_equal(inputs, arguments))
    values[input] = convert(b, argument, widen(argument.getType()));
  auto getValue = [&](const Term *term) { return values.at(term); };

  for (const Term *term : steps) {
    const Term *simple = algebra.simplify(term);
    Value value;
    if (std::optional<double> number = simple->getNumber())
      value = buildNumber(*number);
    else if (simple->value)
      value = arith::ConstantOp::create(b, simple->value);
    else
      value =
          b.create(OperationState(
                       b.getLoc(), simple->op->getName(),
                       llvm::map_to_vector(simple->operands, getValue),
                       widen(getElementTypeOrSelf(simple->op->getResult(0))),
                       simple->op->getAttrs()))
              ->getResult(0);
    values[term] = value;
  }

  Value result;
  if (product.scale != 1 || product.factors.empty())
    result = buildNumber(product.scale);
  for (Value factor : llvm::map_range(product.factors, getValue))
    result = result ? arith::MulFOp::create(b, result, factor) : factor;
  for (Value divisor : llvm::map_range(product.divisors, getValue))
    result = arith::DivFOp::create(b, result, divisor);
  return result;
}

//===----------------------------------------------------------------------===//
// Computed
//===----------------------------------------------------------------------===//

Computed::Computed(Algebra &algebra, const Product &product,
                   ArrayRef<Axis> axes)
    : formula(algebra, product,
              [&](const Term *term) { return addInput(algebra, term, axes); }) {
  for (const Axis &axis : axes)
    shape.push_back(axis.extent);
  isStored = !getObstacle() && product.scale == 1 && product.divisors.empty() &&
             product.factors.size() == 1 &&
             formula.getInputs() == ArrayRef(product.factors) &&
             inputs[0].second.size() == axes.size();
}

/// Looks for `term` along all axes, and then along fewer.
bool Computed::addInput(Algebra &algebra, const Term *term,
                        ArrayRef<Axis> axes) {
  if (algebra.simplify(term)->value)
    return false;
  for (unsigned mask : llvm::reverse(llvm::seq(1U << axes.size()))) {
    SmallVector<unsigned> positions;
    SmallVector<Axis, 2> subset;
    for (auto [position, axis] : llvm::enumerate(axes)) {
      if (mask & 1U << position) {
        positions.push_back(position);
        subset.push_back(axis);
      }
    }
    if (std::optional<Stored> stored = Stored::find(algebra, term, subset)) {
      inputs.emplace_back(*stored, positions);
      return true;
    }
  }
  return false;
}

Value Computed::build(ImplicitLocOpBuilder &b, SizeAnalysis &sizes,
                      Type elementType) const {
  if (isStored) {
    Value tensor = inputs[0].first.build(b, sizes);
    Type type = getElementTypeOrSelf(tensor);
    return isSupportedFloat(type) || type.isInteger(32)
               ? tensor
               : convert(b, tensor, elementType);
  }

  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  AffineMap identity = b.getMultiDimIdentityMap(shape.size());
  for (const auto &[stored, axes] : inputs) {
    operands.push_back(stored.build(b, sizes));
    maps.push_back(identity.getSubMap(axes));
  }
  maps.push_back(identity);
  Value empty = buildEmpty(b, sizes, shape, elementType);
  SmallVector<utils::IteratorType> loops(shape.size(),
                                         utils::IteratorType::parallel);
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange scalars) {
    ImplicitLocOpBuilder body(loc, builder);
    Value result = formula.build(body, scalars.drop_back());
    linalg::YieldOp::create(body, convert(body, result, elementType));
  };
  return linalg::GenericOp::create(b, empty.getType(), operands, empty, maps,
                                   loops, buildBody)
      .getResult(0);
}

void raising::replaceTensor(ImplicitLocOpBuilder &b, SizeAnalysis &sizes,
                            Value tensor, Value value,
                            ArrayRef<Size> valueShape) {
  sizes.assumeShape(value, valueShape);
  value = sizes.reshape(b, value, sizes.getShape(tensor));
  value = convert(b, value, getElementTypeOrSelf(tensor));
  if (value.getType() != tensor.getType())
    value = tensor::CastOp::create(b, tensor.getType(), value);
  tensor.replaceAllUsesWith(value);
}
