//===- OpChecker.cpp - Checks for the verifiers ---------------------------===//

#include "OpChecker.h"

#include "moe/Dialect/ShapeSignature.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::moe;

void OpChecker::require(bool condition, const Twine &message) {
  if (hasFailed || condition)
    return;
  hasFailed = true;
  op->emitOpError(message);
}

void OpChecker::needs(Option option, Option needed) {
  require(!option.isGiven || needed.isGiven,
          "expected '" + option.name + "' to come with '" + needed.name + "'");
}

void OpChecker::excludes(Option option, Option excluded) {
  require(!option.isGiven || !excluded.isGiven, "expected '" + option.name +
                                                    "' or '" + excluded.name +
                                                    "', but got both");
}

void OpChecker::expect(StringRef name, Value value, StringRef expected,
                       function_ref<bool(Type)> isValid) {
  if (!value)
    return;
  Type type = getElementTypeOrSelf(value);
  require(
      isValid(type),
      llvm::formatv("expected the elements of '{0}' to be {1}, but got '{2}'",
                    name, expected, type));
}

void OpChecker::floats(StringRef name, Value value) {
  expect(name, value, "bf16, f16 or f32", [](Type type) {
    return isa<BFloat16Type, Float16Type, Float32Type>(type);
  });
}

void OpChecker::integers(StringRef name, Value value) {
  expect(name, value, "i32 or i64", [](Type type) {
    return type.isSignlessInteger(32) || type.isSignlessInteger(64);
  });
}

void OpChecker::i32(StringRef name, Value value) {
  expect(name, value, "i32",
         [](Type type) { return type.isSignlessInteger(32); });
}

void OpChecker::setLeader(StringRef name, Value value) {
  leaderType = getElementTypeOrSelf(value);
  leaderText = llvm::formatv("{0}, as in '{1}'", leaderType, name);
}

void OpChecker::leader(StringRef name, Value value) {
  floats(name, value);
  setLeader(name, value);
}

void OpChecker::likeLeader(StringRef name, Value value) {
  expect(name, value, leaderText,
         [&](Type type) { return type == leaderType; });
}

void OpChecker::f32OrLikeLeader(StringRef name, Value value) {
  expect(name, value, leaderType.isF32() ? leaderText : "f32 or " + leaderText,
         [&](Type type) { return type.isF32() || type == leaderType; });
}

LogicalResult OpChecker::finish() {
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
