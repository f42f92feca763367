//===- OpChecker.h - Checks for the verifiers -------------------*- C++ -*-===//
//
// In the verifiers, (C1) and so on are the constraints in each op's
// description. ShapeSignature checks the shapes, and OpChecker the rest.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_LIB_DIALECT_OPCHECKER_H
#define MOE_LIB_DIALECT_OPCHECKER_H

#include "mlir/IR/Operation.h"

#include <string>

namespace mlir::moe {

/// Checks an op's options and element types, and reports the first that is
/// wrong. A null value is an absent operand, and passes.
class OpChecker {
public:
  /// An optional operand or attribute.
  struct Option {
    template <typename T>
    Option(StringRef name, const T &value)
        : name(name), isGiven(static_cast<bool>(value)) {}

    StringRef name;
    bool isGiven;
  };

  explicit OpChecker(Operation *op) : op(op) {}

  void require(bool condition, const Twine &message);
  void needs(Option option, Option needed);
  void excludes(Option option, Option excluded);

  void floats(StringRef name, Value value);
  void integers(StringRef name, Value value);
  void i32(StringRef name, Value value);

  /// Names the operand whose element type the others follow.
  void setLeader(StringRef name, Value value);
  /// Checks that operand as floats, and makes it the leader.
  void leader(StringRef name, Value value);
  void likeLeader(StringRef name, Value value);
  void f32OrLikeLeader(StringRef name, Value value);

  /// Checks shapes and attributes, and returns whether everything has passed.
  LogicalResult finish();

private:
  void expect(StringRef name, Value value, StringRef expected,
              function_ref<bool(Type)> isValid);

  Operation *op;
  Type leaderType;
  std::string leaderText;
  bool hasFailed = false;
};

} // namespace mlir::moe

#endif // MOE_LIB_DIALECT_OPCHECKER_H
