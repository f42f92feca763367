//===- SizeChecks.cpp - Run-time checks of dynamic sizes ------------------===//

#include "SizeChecks.h"

#include "Conventions.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/IndexingMapOpInterface.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::moe;
using arith::CmpIPredicate;

namespace {
/// Builds the checks of one op.
class Checker : public ImplicitLocOpBuilder {
public:
  explicit Checker(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op), opName(op->getName()) {}

  /// Makes later messages speak of `op`.
  void blame(Operation *op) { opName = op->getName(); }

  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(*this, value);
  }
  Value index(OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(*this, getLoc(), value);
  }
  Value size(Value tensor, int64_t axis) {
    return createOrFold<tensor::DimOp>(tensor, axis);
  }
  Value compare(CmpIPredicate predicate, Value lhs, Value rhs) {
    return createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
  }
  Value multiply(Value lhs, Value rhs) {
    return createOrFold<arith::MulIOp>(lhs, rhs);
  }

  /// In `message`, "{0}" stands for `actual` and "{1}" for `expected`.
  void require(Value condition, const Twine &message, Value actual,
               Value expected) {
    host::callRuntime(*this, host::kCheckFunction, {},
                      {condition, actual, expected})
        ->setAttr(host::kMessageAttrName,
                  getStringAttr(opName.getStringRef() + ": " + message));
  }
  void require(CmpIPredicate predicate, const Twine &message, Value actual,
               Value expected) {
    require(compare(predicate, actual, expected), message, actual, expected);
  }

private:
  OperationName opName;
};
} // namespace

//===----------------------------------------------------------------------===//
// moe ops
//===----------------------------------------------------------------------===//

static void checkAgreement(Checker &c, const SizeCheck &check) {
  Value expected = c.index(check.scale);
  SmallVector<std::string> terms;
  if (check.scale != 1 && !check.factors.empty())
    terms.push_back(std::to_string(check.scale));
  for (const Axis &factor : check.factors) {
    expected = c.multiply(expected, c.size(factor.tensor, factor.index));
    terms.push_back(factor.str());
  }
  expected = check.axis.extent.applySteps(c, c.getLoc(), expected);
  std::string reason =
      terms.empty() ? "" : " to match " + llvm::join(terms, " times ");
  c.require(CmpIPredicate::eq,
            check.axis.str() + " must be {1}" + reason + ", but is {0}",
            c.size(check.axis.tensor, check.axis.index), expected);
}

/// Kernels number tokens, slots and rows with 32-bit integers.
static void checkRowCounts(Checker &c, ArrayRef<Axis> axes) {
  llvm::MapVector<StringRef, SmallVector<Axis>> tensors;
  for (const Axis &axis : axes)
    if (axis.extent.kind != Extent::Kind::Width)
      tensors[axis.tensorName].push_back(axis);

  for (const auto &[name, rowAxes] : tensors) {
    Value count = c.index(1);
    for (const Axis &axis : rowAxes)
      count = c.multiply(count, c.size(axis.tensor, axis.index));
    bool hasSlots = rowAxes.back().extent.kind == Extent::Kind::Choices;
    c.require(CmpIPredicate::ule,
              "'" + name + "' may have at most {1} " +
                  (hasSlots ? "slots" : "rows") + ", but has {0}",
              count, c.index(ShapeSignature::maxRows));
  }
}

static void check(Checker &c, ShapeSignatureOpInterface op) {
  ShapeSignature signature(op);
  for (const SizeCheck &sizeCheck : signature.getRuntimeChecks())
    checkAgreement(c, sizeCheck);
  checkRowCounts(c, signature.getAxes());
}

//===----------------------------------------------------------------------===//
// Upstream ops
//===----------------------------------------------------------------------===//

/// Axes that the same loop of a linalg op walks must be equal.
static void check(Checker &c, IndexingMapOpInterface op) {
  DenseMap<AffineExpr, std::pair<Value, std::string>> firstAxes;
  for (auto [position, operand, map] : llvm::enumerate(
           op->getOperands().take_front(op.getIndexingMaps().size()),
           op.getIndexingMapsArray())) {
    if (!isa<RankedTensorType>(operand.getType()))
      continue;
    for (auto [axis, loop] : llvm::enumerate(map.getResults())) {
      if (!isa<AffineDimExpr>(loop))
        continue;
      Value size = c.size(operand, axis);
      std::string name =
          ("axis " + Twine(axis) + " of operand " + Twine(position)).str();
      const auto &[firstSize, firstName] =
          firstAxes.try_emplace(loop, size, name).first->second;
      c.require(CmpIPredicate::eq,
                name + " must be {1} to match " + firstName + ", but is {0}",
                size, firstSize);
    }
  }
}

/// Names `tensor` as an operand of the moe op that uses it, and blames that op.
/// Shape inference turns what such an op demands into casts, which the author
/// never wrote.
static std::string blameMoEUser(Checker &c, Value tensor) {
  for (Operation *user : tensor.getUsers()) {
    if (!isa<ShapeSignatureOpInterface>(user))
      continue;
    for (const Axis &axis : ShapeSignature(user).getAxes()) {
      if (axis.tensor != tensor)
        continue;
      c.blame(user);
      return " of '" + axis.tensorName + "'";
    }
  }
  return "";
}

static void check(Checker &c, tensor::CastOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type)
    return;
  std::string operand = blameMoEUser(c, op);
  for (auto [axis, size] : llvm::enumerate(type.getShape()))
    if (ShapedType::isStatic(size))
      c.require(CmpIPredicate::eq,
                "axis " + Twine(axis) + operand + " must be {1}, but is {0}",
                c.size(op.getSource(), axis), c.index(size));
}

static void check(Checker &c, tensor::ConcatOp op) {
  for (auto [position, input] : llvm::enumerate(op.getInputs()))
    for (uint64_t axis : llvm::seq<uint64_t>(op.getRank()))
      if (axis != op.getDim())
        c.require(CmpIPredicate::eq,
                  "axis " + Twine(axis) + " of operand " + Twine(position) +
                      " must be {1} to match the result, but is {0}",
                  c.size(input, axis), c.size(op, axis));
}

static void checkNotNegative(Checker &c, ValueRange sizes) {
  for (Value size : sizes)
    c.require(CmpIPredicate::sge, "a size must be at least {1}, but is {0}",
              size, c.index(0));
}

static void check(Checker &c, tensor::EmptyOp op) {
  checkNotNegative(c, op.getDynamicSizes());
}

static void check(Checker &c, tensor::ExpandShapeOp op) {
  checkNotNegative(c, op.getOutputShape());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  for (auto [axis, group] : llvm::enumerate(op.getReassociationIndices())) {
    Value product = c.index(1);
    for (int64_t resultAxis : group)
      product = c.multiply(product, c.index(sizes[resultAxis]));
    c.require(CmpIPredicate::eq,
              "axis " + Twine(axis) +
                  " must be {1}, the product of its parts, but is {0}",
              c.size(op.getSrc(), axis), product);
  }
}

static void checkSlice(Checker &c, OffsetSizeAndStrideOpInterface op,
                       Value whole) {
  checkNotNegative(c, op.getSizes());
  for (auto [axis, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    Value limit = c.size(whole, axis);
    Value first = c.index(offset);
    Value steps = c.createOrFold<arith::SubIOp>(c.index(size), c.index(1));
    Value last = c.createOrFold<arith::AddIOp>(
        first, c.multiply(steps, c.index(stride)));
    Value isEmpty = c.compare(CmpIPredicate::eq, c.index(size), c.index(0));
    for (Value end : {first, last})
      c.require(c.createOrFold<arith::OrIOp>(
                    isEmpty, c.compare(CmpIPredicate::ult, end, limit)),
                "the slice reaches index {0} of axis " + Twine(axis) +
                    ", whose size is {1}",
                end, limit);
  }
}

static void check(Checker &c, tensor::ExtractSliceOp op) {
  checkSlice(c, op, op.getSource());
}

static void check(Checker &c, tensor::InsertSliceOp op) {
  checkSlice(c, op, op.getDest());
}

static void check(Checker &c, cf::AssertOp op) {
  c.require(op.getArg(), op.getMsg(), c.index(0), c.index(0));
  op.erase();
}

bool host::assertsSizes(Operation *op) {
  if (!isa<cf::AssertOp>(op) || !isa<func::FuncOp>(op->getParentOp()))
    return false;
  BackwardSliceOptions options;
  options.omitBlockArguments = true;
  options.filter = [](Operation *step) { return !isa<tensor::DimOp>(step); };
  SetVector<Operation *> steps;
  (void)getBackwardSlice(op, &steps, options);
  return llvm::all_of(steps, [](Operation *step) {
    return step->getNumRegions() == 0 &&
           llvm::none_of(step->getOperandTypes(), llvm::IsaPred<ShapedType>);
  });
}

void host::insertSizeChecks(Operation *op) {
  Checker c(op);
  llvm::TypeSwitch<Operation *>(op)
      .Case<ShapeSignatureOpInterface, IndexingMapOpInterface, cf::AssertOp,
            tensor::CastOp, tensor::ConcatOp, tensor::EmptyOp,
            tensor::ExpandShapeOp, tensor::ExtractSliceOp,
            tensor::InsertSliceOp>([&](auto typed) { check(c, typed); });
}

void host::guardDivision(Operation *op) {
  if (!isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::DivSIOp,
           arith::DivUIOp, arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(
          op) ||
      !op->getResult(0).getType().isIntOrIndex())
    return;
  Checker c(op);
  Value divisor = op->getOperand(1);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        c, c.getIntegerAttr(divisor.getType(), value));
  };
  Value isSafe = c.compare(CmpIPredicate::ne, divisor, constant(0));
  Value shown =
      getValueOrCreateCastToIndexLike(c, c.getLoc(), c.getIndexType(), divisor);
  c.require(isSafe, "a size is divided by {0}", shown, shown);
  op->setOperand(1,
                 c.createOrFold<arith::SelectOp>(isSafe, divisor, constant(1)));
}
