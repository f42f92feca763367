//===- Cache.h - Compiled code on disk --------------------------*- C++ -*-===//

#ifndef MOE_LIB_COMPILER_CACHE_H
#define MOE_LIB_COMPILER_CACHE_H

#include "moe/Compiler/Compiler.h"

#include <optional>
#include <string>

namespace mlir::moe {

/// The place on disk for the result of one compilation. An entry is replaced
/// whole and checked when it is read, so processes share them without locks.
class CacheEntry {
public:
  struct Contents {
    ObjectCode code;
    /// The warnings and remarks, as they were printed.
    std::string diagnostics;
  };

  /// Returns the entry for `module`, which was parsed from `source`, or nothing
  /// if the cache is off or unusable.
  static std::optional<CacheEntry> locate(ModuleOp module, StringRef source,
                                          const CompileOptions &options);

  /// Returns nothing if the entry is missing or damaged.
  std::optional<Contents> read() const;

  /// Also removes the entries used least lately, if the cache is then too big.
  void write(const Contents &contents) const;

private:
  CacheEntry() = default;

  std::string getPath() const { return folder + "/" + name; }

  std::string folder;
  std::string name;
  uint64_t maxFolderSize = 0;
};

} // namespace mlir::moe

#endif // MOE_LIB_COMPILER_CACHE_H
