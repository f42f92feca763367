//===- ThreadPoolTest.cpp - Tests of parallel loops -----------------------===//

#include "TestSupport.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

static constexpr int numThreads = 4;

namespace {
class ThreadPoolTest : public testing::Test {
protected:
  /// The runtime reads the variable once, on first use.
  ThreadPoolTest() {
    setenv("MOE_NUM_THREADS", std::to_string(numThreads).c_str(), 1);
  }
};
} // namespace

using Body = std::function<void(int64_t thread, int64_t iteration)>;

static MoeStatus forEach(int64_t count, Body body) {
  auto runChunk = [](void *closure, int64_t thread, int64_t begin,
                     int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      (*static_cast<Body *>(closure))(thread, i);
  };
  return runAsFunction(MOE_DEVICE_CPU, [&](MoeCall *call) {
    moeCallParallelFor(call, count, runChunk, &body);
  });
}

/// Also checks that no two threads hold the same index at once.
static bool runsEachIterationOnce(int64_t count) {
  std::vector<int> visits(count);
  std::atomic<int> holders[numThreads] = {};
  MoeStatus status = forEach(count, [&](int64_t thread, int64_t i) {
    visits[i] += ++holders[thread];
    --holders[thread];
  });
  return !status && std::count(visits.begin(), visits.end(), 1) == count;
}

/// Returns only if every thread takes part.
static bool allThreadsMeet() {
  std::atomic<int> arrived = 0;
  return !forEach(numThreads, [&](int64_t, int64_t) {
    ++arrived;
    while (arrived < numThreads)
      std::this_thread::yield();
  });
}

TEST_F(ThreadPoolTest, RunsEachIterationOnce) {
  EXPECT_EQ(moeGetNumThreads(), numThreads);
  for (int64_t count : {0, 1, 2, 255, 256, 100003})
    EXPECT_TRUE(runsEachIterationOnce(count)) << count;
}

TEST_F(ThreadPoolTest, UsesEveryThread) { EXPECT_TRUE(allThreadsMeet()); }

TEST_F(ThreadPoolTest, ServesConcurrentCallers) {
  std::vector<std::thread> callers(6);
  for (std::thread &caller : callers)
    caller = std::thread([] {
      for (int64_t count = 0; count < 300; ++count)
        ASSERT_TRUE(runsEachIterationOnce(count));
    });
  for (std::thread &caller : callers)
    caller.join();
}

TEST_F(ThreadPoolTest, WorksAfterFork) {
  ASSERT_TRUE(allThreadsMeet());
  pid_t child = fork();
  if (child == 0)
    _exit(allThreadsMeet() && runsEachIterationOnce(1000) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ThreadPoolTest, RefusesABadThreadCount) {
  // This style starts a new process, which has not read the variable yet.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto check = [] {
    setenv("MOE_NUM_THREADS", "4 cores", 1);
    bool isRefused = fails(forEach(1, [](int64_t, int64_t) { _exit(2); }),
                           "MOE_NUM_THREADS must be a number from 1 to 4096");
    _exit(isRefused ? 0 : 1);
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}
