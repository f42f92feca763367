//===- AssemblerTest.cpp - Tests of cached machine code -------------------===//

#include "MockDriver.h"
#include "MockPTXCompiler.h"
#include "Program.h"
#include "moe/Runtime/Kernels.h"

#include <cstdlib>
#include <filesystem>

namespace {
/// How often the compiler ran, and how many cubins the driver then loaded.
using Counts = std::pair<int, int>;

class AssemblerTest : public testing::Test {
protected:
  AssemblerTest() {
    EXPECT_TRUE(mkdtemp(folder.data()));
    setenv("MOE_CACHE_DIR", folder.c_str(), /*replace=*/1);
    mock::outcome = mock::Outcome::Cubin;
    mock::takeLog();
  }
  ~AssemblerTest() override {
    setenv("MOE_CACHE_DIR", "", /*replace=*/1);
    std::filesystem::remove_all(folder);
  }

  /// Runs a program of two modules as a new process would.
  static Counts start() {
    {
      Program program(readSource("test/Compiler/Inputs/launches.mlir"),
                      "sm_90a", "trust-kernels=true");
      EXPECT_TRUE(succeeds(program.run({Array({9, 32})})));
    }
    EXPECT_TRUE(succeeds(moeUnloadReleasedKernels()));
    mock::Log log = mock::takeLog();
    EXPECT_EQ(log.numLoads, 2);
    return {mock::numCompilations.exchange(0), log.numCubins};
  }

  std::string folder = testing::TempDir() + "moe-cache-XXXXXX";
};
} // namespace

TEST_F(AssemblerTest, CompilesOnceAndAgainIfAnEntryIsDamaged) {
  EXPECT_EQ(start(), Counts(2, 2));
  EXPECT_EQ(start(), Counts(0, 2));
  for (const auto &file : std::filesystem::recursive_directory_iterator(folder))
    if (file.is_regular_file())
      std::filesystem::resize_file(file, file.file_size() - 1);
  EXPECT_EQ(start(), Counts(2, 2));
}

TEST_F(AssemblerTest, LeavesTheWorkToTheDriverWithoutACache) {
  setenv("MOE_CACHE_DIR", "", /*replace=*/1);
  EXPECT_EQ(start(), Counts(0, 0));
}

TEST_F(AssemblerTest, TheDriverStepsInForAFailureOrABadCubin) {
  for (mock::Outcome bad : {mock::Outcome::Failure, mock::Outcome::Garbage}) {
    mock::outcome = bad;
    EXPECT_EQ(start(), Counts(2, 0));
  }
}
