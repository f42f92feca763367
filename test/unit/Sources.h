//===- Sources.h - The repository's files in tests --------------*- C++ -*-===//

#ifndef MOE_TEST_UNIT_SOURCES_H
#define MOE_TEST_UNIT_SOURCES_H

#include <filesystem>
#include <fstream>
#include <string>

/// Reads a file of the repository.
inline std::string readSource(const std::string &path) {
  std::ifstream file(
      std::filesystem::canonical("/proc/self/exe").parent_path() /
      MOE_SOURCE_DIR / path);
  return {std::istreambuf_iterator<char>(file), {}};
}

#endif // MOE_TEST_UNIT_SOURCES_H
