//===- Files.h - Writing files ----------------------------------*- C++ -*-===//

#ifndef MOE_LIB_COMPILER_FILES_H
#define MOE_LIB_COMPILER_FILES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <system_error>

namespace mlir::moe {

/// Writes a new file beside `path` and renames it, so that readers see all of
/// `contents` or none, and the old file stays if anything fails. That includes
/// `alongside`, which runs just before the renaming.
std::error_code
replaceFile(llvm::StringRef path, llvm::StringRef contents,
            llvm::function_ref<std::error_code()> alongside = nullptr);

} // namespace mlir::moe

#endif // MOE_LIB_COMPILER_FILES_H
