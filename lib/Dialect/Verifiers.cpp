//===- Verifiers.cpp - Constraints of the moe ops -------------------------===//
//
// (C1) and so on are the constraints in each op's description. Their shapes are
// checked by ShapeSignature, and the rest here.
//
//===----------------------------------------------------------------------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::moe;

namespace {
/// Checks an op's types, and reports the first that is wrong. A null value is
/// an absent operand, and passes.
class TypeChecker {
public:
  explicit TypeChecker(Operation *op) : op(op) {}

  void floats(StringRef name, Value value) {
    expect(name, value, "bf16, f16 or f32", [](Type type) {
      return isa<BFloat16Type, Float16Type, Float32Type>(type);
    });
  }
  void integers(StringRef name, Value value) {
    expect(name, value, "i32 or i64", [](Type type) {
      return type.isSignlessInteger(32) || type.isSignlessInteger(64);
    });
  }
  void i32(StringRef name, Value value) {
    expect(name, value, "i32",
           [](Type type) { return type.isSignlessInteger(32); });
  }

  /// Checks the operand whose element type the others follow.
  void leader(StringRef name, Value value) {
    floats(name, value);
    leaderType = getElementTypeOrSelf(value);
    llvm::raw_string_ostream(leaderText)
        << leaderType << ", as in '" << name << "'";
  }
  void likeLeader(StringRef name, Value value) {
    expect(name, value, leaderText,
           [&](Type type) { return type == leaderType; });
  }
  void f32OrLikeLeader(StringRef name, Value value) {
    expect(name, value,
           leaderType.isF32() ? leaderText : "f32 or " + leaderText,
           [&](Type type) { return type.isF32() || type == leaderType; });
  }

  /// Checks shapes and attributes, and returns whether everything has passed.
  LogicalResult finish() {
    if (hasFailed)
      return failure();
    if (std::optional<std::string> conflict = ShapeSignature(op).findConflict())
      return op->emitOpError(*conflict);
    // A misspelled option would otherwise be ignored. Other dialects prefix
    // their attributes.
    for (NamedAttribute attribute : op->getDiscardableAttrs())
      if (!attribute.getName().getValue().contains('.'))
        return op->emitOpError("has no attribute '")
               << attribute.getName().getValue() << "'";
    return success();
  }

private:
  void expect(StringRef name, Value value, StringRef expected,
              function_ref<bool(Type)> isValid) {
    if (hasFailed || !value || isValid(getElementTypeOrSelf(value)))
      return;
    hasFailed = true;
    op->emitOpError("expected the elements of '")
        << name << "' to be " << Twine(expected) << ", but got "
        << getElementTypeOrSelf(value);
  }

  Operation *op;
  Type leaderType;
  std::string leaderText;
  bool hasFailed = false;
};
} // namespace

//===----------------------------------------------------------------------===//
// Activation functions
//===----------------------------------------------------------------------===//

static LogicalResult verifyActivationArguments(ActivationOpInterface op,
                                               StringRef name) {
  if (op.getArity() != 1 && op.getArity() != 2)
    return op.emitOpError("expected '")
           << name << "' to have 1 or 2 arguments, but got " << op.getArity();
  for (BlockArgument argument : op.getActivationRegion().getArguments())
    if (!argument.getType().isF32())
      return op.emitOpError("expected argument ")
             << argument.getArgNumber() << " of '" << name
             << "' to be f32, but got " << argument.getType();
  return success();
}

static bool isAllowedInActivation(Operation &op) {
  StringRef dialect = op.getName().getDialectNamespace();
  // Folding an arith op may leave poison.
  return dialect == "arith" || dialect == "math" ||
         op.getName().getStringRef() == "ub.poison";
}

static LogicalResult verifyActivationBody(ActivationOpInterface op,
                                          StringRef name) {
  auto reject = [&](Operation &culprit, StringRef expected, auto actual) {
    InFlightDiagnostic error = op.emitOpError("expected '")
                               << name << "' to " << expected << ", but got "
                               << actual;
    error.attachNote(culprit.getLoc()) << "see this op";
    return failure();
  };
  auto quote = [](Operation &nested) {
    return "'" + nested.getName().getStringRef().str() + "'";
  };

  Block &body = op.getActivationRegion().front();
  if (!isa<YieldOp>(body.back()))
    return reject(body.back(), "end with 'moe.yield'", quote(body.back()));
  for (Operation &nested : body.without_terminator()) {
    if (!isAllowedInActivation(nested))
      return reject(nested, "hold only arith and math ops", quote(nested));
    for (Type type : nested.getResultTypes())
      if (!type.isIntOrFloat())
        return reject(nested, "compute only scalar floats and integers", type);
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

LogicalResult TopKGatingOp::verify() {
  TypeChecker check(*this);
  check.leader("logits", getLogits());            // C1
  check.f32OrLikeLeader("weights", getWeights()); // C3
  check.integers("ids", getIds());                // C4
  return check.finish();
}

LogicalResult PermuteOp::verify() {
  TypeChecker check(*this);
  check.leader("input", getInput());      // C1
  check.integers("ids", getIds());        // C2
  check.likeLeader("rows", getRows());    // C4
  check.i32("offsets", getOffsets());     // C5
  check.i32("positions", getPositions()); // C6
  return check.finish();
}

LogicalResult UnpermuteOp::verify() {
  TypeChecker check(*this);
  check.leader("rows", getRows());             // C1
  check.integers("positions", getPositions()); // C2
  check.likeLeader("result", getResult());     // C3
  return check.finish();
}

LogicalResult CombineOp::verify() {
  TypeChecker check(*this);
  check.leader("slots", getSlots());       // C1
  check.floats("weights", getWeights());   // C2
  check.likeLeader("result", getResult()); // C3
  return check.finish();
}

LogicalResult GroupedGemmOp::verify() {
  TypeChecker check(*this);
  check.leader("input", getInput());        // C1
  check.likeLeader("weight", getWeight());  // C2
  check.integers("offsets", getOffsets());  // C3
  check.f32OrLikeLeader("bias", getBias()); // C4
  check.likeLeader("result", getResult());  // C5
  return check.finish();
}

LogicalResult ActivationOp::verify() {
  if (failed(verifyActivationArguments(*this, "body"))) // C1
    return failure();
  TypeChecker check(*this);
  check.leader("input", getInput());       // C3
  check.likeLeader("result", getResult()); // C4
  return check.finish();
}

LogicalResult ActivationOp::verifyRegions() {
  return verifyActivationBody(*this, "body"); // C2
}

LogicalResult DispatchFFNCombineOp::verify() {
  if (failed(verifyActivationArguments(*this, "activation"))) // C1
    return failure();
  TypeChecker check(*this);
  check.leader("input", getInput());                // C2
  check.integers("ids", getIds());                  // C3
  check.floats("weights", getWeights());            // C4
  check.likeLeader("w_gate_up", getWGateUp());      // C5
  check.likeLeader("w_down", getWDown());           // C5
  check.f32OrLikeLeader("b_gate_up", getBGateUp()); // C6
  check.f32OrLikeLeader("b_down", getBDown());      // C6
  check.likeLeader("result", getResult());          // C7
  return check.finish();
}

LogicalResult DispatchFFNCombineOp::verifyRegions() {
  return verifyActivationBody(*this, "activation"); // C1
}

//===----------------------------------------------------------------------===//
// What the back ends need
//===----------------------------------------------------------------------===//

static LogicalResult verifyStaticSizesOf(Operation *op) {
  for (const Axis &axis : ShapeSignature(op).getAxes()) {
    auto type = cast<RankedTensorType>(axis.tensor.getType());
    if (type.getEncoding())
      return op->emitOpError("cannot be lowered: expected '")
             << axis.tensorName << "' to have no encoding, but got " << type;
    if (!axis.extent.variesWithTokens() && type.isDynamicDim(axis.index))
      return op->emitOpError("cannot be lowered: expected ")
             << axis.str() << " (" << axis.extent.str()
             << ") to be static, but got " << type
             << "; only token and row counts may be dynamic";
  }
  return success();
}

LogicalResult moe::verifyStaticSizes(Operation *root) {
  bool isValid = true;
  root->walk([&](ShapeSignatureOpInterface op) {
    isValid &= succeeded(verifyStaticSizesOf(op));
  });
  return success(isValid);
}
