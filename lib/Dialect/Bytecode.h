//===- Bytecode.h - The dialect's versioned bytecode ------------*- C++ -*-===//

#ifndef MOE_LIB_DIALECT_BYTECODE_H
#define MOE_LIB_DIALECT_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::moe {

/// Writes the dialect's version, and refuses to read a newer one.
struct MoEBytecodeInterface final : BytecodeDialectInterface {
  explicit MoEBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final;
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final;
};

} // namespace mlir::moe

#endif // MOE_LIB_DIALECT_BYTECODE_H
