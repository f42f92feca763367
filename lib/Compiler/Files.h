//===- Files.h - Writing files ----------------------------------*- C++ -*-===//

#ifndef MOE_LIB_COMPILER_FILES_H
#define MOE_LIB_COMPILER_FILES_H

#include "llvm/ADT/StringRef.h"

#include <system_error>

namespace mlir::moe {

/// Writes a new file beside `path` and renames it, so that readers see all of
/// `contents` or none, and the old file stays if anything fails.
std::error_code replaceFile(llvm::StringRef path, llvm::StringRef contents);

} // namespace mlir::moe

#endif // MOE_LIB_COMPILER_FILES_H
