//===- CHeader.h - The C header of compiled functions -----------*- C++ -*-===//

#ifndef MOE_LIB_COMPILER_CHEADER_H
#define MOE_LIB_COMPILER_CHEADER_H

#include "moe/Runtime/Function.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

#include <string>

namespace mlir::moe {

/// Returns an identifier that resembles `name`. Names from the source reach a
/// header or a linker only in this form.
std::string makeCIdentifier(StringRef name);

/// A function of a library.
struct CFunction {
  /// An identifier, which starts the names of its types and C functions.
  std::string name;
  const MoeSignature *signature;
  /// For each target, the symbol that returns its MoeFunction.
  SmallVector<std::string> entryPoints;
};

/// Returns a header for C99 and C++.
std::string printCHeader(ArrayRef<CFunction> functions);

} // namespace mlir::moe

#endif // MOE_LIB_COMPILER_CHEADER_H
