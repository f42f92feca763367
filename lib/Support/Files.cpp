//===- Files.cpp - Writing files ------------------------------------------===//
//
// llvm::writeToOutput would abort when the disk is full.
//
//===----------------------------------------------------------------------===//

#include "moe/Support/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"

#include <filesystem>

using namespace mlir;
using namespace mlir::moe;
using llvm::function_ref;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

static std::error_code writeInPlace(StringRef path, FileWriter write,
                                    fs::CreationDisposition disposition) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error, disposition);
  if (error)
    return error;
  write(stream);
  stream.flush();
  error = stream.error();
  stream.clear_error();
  return error;
}

std::error_code moe::createFile(StringRef path, FileWriter write) {
  return writeInPlace(path, write, fs::CD_CreateNew);
}

std::error_code moe::replaceFile(StringRef path, FileWriter write,
                                 function_ref<std::error_code()> alongside) {
  // createUniqueFile would replace each '%' of the path.
  llvm::SmallString<16> suffix;
  fs::createUniquePath(".%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  // The name may already be as long as the file system allows.
  constexpr size_t kMaxStem = 128;
  size_t name = llvm::sys::path::filename(path).size();
  std::string temporary =
      (path.drop_back(name - std::min(name, kMaxStem)) + suffix).str();
  llvm::FileRemover remover(temporary);
  std::error_code error = createFile(temporary, write);
  if (llvm::ErrorOr<fs::perms> old = fs::getPermissions(path); old && !error)
    error = fs::setPermissions(temporary, *old);
  if (!error && alongside)
    error = alongside();
  return error ? error : fs::rename(temporary, path);
}

/// Unlike fs::real_path, this also follows a link to a file that is yet to be.
static std::error_code followLinks(std::filesystem::path &path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks; ++i) {
    std::error_code error;
    std::filesystem::path target = std::filesystem::read_symlink(path, error);
    if (error)
      return {};
    path = path.parent_path() / target;
  }
  return std::make_error_code(std::errc::too_many_symbolic_link_levels);
}

std::error_code moe::writeOutput(StringRef path, FileWriter write,
                                 function_ref<std::error_code()> alongside) {
  // A shell that has redirected it to a file goes on writing to that one.
  if (path == "/dev/stdout")
    path = "-";
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))) {
    std::error_code error = writeInPlace(path, write, fs::CD_CreateAlways);
    return error || !alongside ? error : alongside();
  }
  std::filesystem::path target = path.str();
  std::error_code error = followLinks(target);
  return error ? error : replaceFile(target.native(), write, alongside);
}
