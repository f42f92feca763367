//===- FunctionAnalysis.cpp - How a function uses its inputs --------------===//

#include "FunctionAnalysis.h"

#include "../Support.h"
#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"
#include "moe/Transforms/Passes.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

#include <cmath>

using namespace mlir;
using namespace mlir::moe;

llvm::Expected<FunctionAnalysis> FunctionAnalysis::create(ModuleOp module,
                                                          StringRef function) {
  OwningOpRef<ModuleOp> copy = module.clone();
  PassManager passes(module.getContext());
  passes.addPass(createInlinerPass());
  passes.addPass(createInferShapesPass());
  if (failed(passes.run(*copy)))
    return makeError("cannot infer the shapes of @{0}", function);
  Region &body = copy->lookupSymbol(function)->getRegion(0);
  return FunctionAnalysis(std::move(copy), body);
}

/// `value`, and what casts of shape or element type make of it.
static SmallVector<Value> getValueAndCasts(Value value) {
  SmallVector<Value> values = {value};
  for (size_t i = 0; i < values.size(); ++i)
    for (Operation *user : values[i].getUsers())
      if (isa<CastOpInterface>(user))
        llvm::append_range(values, user->getResults());
  return values;
}

SmallVector<int64_t> FunctionAnalysis::getInputShape(unsigned input) const {
  Value argument = body->getArgument(input);
  int64_t rank = cast<ShapedType>(argument.getType()).getRank();
  SmallVector<int64_t> shape(rank, MOE_DYNAMIC_SIZE);
  for (Value value : getValueAndCasts(argument)) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (!type || type.getRank() != rank)
      continue;
    for (auto [size, known] : llvm::zip_equal(shape, type.getShape()))
      if (size == MOE_DYNAMIC_SIZE && ShapedType::isStatic(known))
        size = known;
  }
  return shape;
}

/// Operands with the same name play the same part in every op.
static std::optional<Distribution> chooseForUse(OpOperand &use,
                                                int64_t numRows) {
  using Kind = Distribution::Kind;
  if (!isa<ShapeSignatureOpInterface>(use.getOwner()))
    return std::nullopt;

  std::optional<Axis> lastAxis;
  int64_t numExperts = 0;
  for (const Axis &axis : ShapeSignature(use.getOwner()).getAxes()) {
    if (axis.tensor == use.get())
      lastAxis = axis;
    if (axis.extent.name == "E")
      numExperts = axis.getSize();
    if (axis.extent.kind == Extent::Kind::Rows &&
        ShapedType::isStatic(axis.getSize()))
      numRows = axis.getSize();
  }
  if (!lastAxis)
    return std::nullopt;

  StringRef name = lastAxis->tensorName;
  auto width = static_cast<double>(lastAxis->getSize());
  if (name == "ids")
    return Distribution{Kind::Indices, /*scale=*/1, numExperts};
  if (name == "positions")
    return Distribution{Kind::Indices, /*scale=*/1, numRows};
  if (name == "offsets")
    return Distribution{Kind::Offsets, /*scale=*/1, numRows};
  // A token's routing weights sum to about one.
  if (name == "weights")
    return Distribution{Kind::Uniform, 2 / width};
  // A product with such a matrix keeps the scale of its input.
  if (name == "weight" || name == "w_gate_up" || name == "w_down")
    return Distribution{Kind::Normal, 1 / std::sqrt(width)};
  return std::nullopt;
}

Distribution FunctionAnalysis::chooseDistribution(unsigned input,
                                                  int64_t numRows) const {
  Value argument = body->getArgument(input);
  bool holdsFloats = isa<FloatType>(getElementTypeOrSelf(argument));
  for (Value value : getValueAndCasts(argument)) {
    if (isa<FloatType>(getElementTypeOrSelf(value)) != holdsFloats)
      continue;
    for (OpOperand &use : value.getUses())
      if (std::optional<Distribution> chosen = chooseForUse(use, numRows))
        return *chosen;
  }
  if (holdsFloats)
    return {Distribution::Kind::Normal};
  return {Distribution::Kind::Indices, /*scale=*/1, /*limit=*/2};
}

double FunctionAnalysis::getTolerance() const {
  // With f32, the order of long sums matters more than the last rounding.
  double tolerance = 1e-4;
  body->walk([&](Operation *op) {
    for (Value operand : op->getOperands()) {
      Type type = getElementTypeOrSelf(operand);
      if (type.isBF16() || type.isF16())
        tolerance = std::max(tolerance, type.isBF16() ? 2e-2 : 2.5e-3);
    }
  });
  return tolerance;
}
