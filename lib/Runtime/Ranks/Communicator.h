//===- Communicator.h - A group of ranks, and its engine --------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_RANKS_COMMUNICATOR_H
#define MOE_LIB_RUNTIME_RANKS_COMMUNICATOR_H

#include "moe/Runtime/ABI.h"
#include "moe/Runtime/Communicator.h"

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace moe::runtime {

/// Moves bytes between ranks. On a GPU it queues its work on `stream`, and
/// otherwise finishes it.
class Engine {
public:
  virtual ~Engine() = default;

  virtual MoeStatus exchange(const std::vector<MoeTransfer> &transfers,
                             void *stream) = 0;
  virtual MoeStatus allReduce(void *result, const void *input, size_t count,
                              MoeDType dtype, void *stream) = 0;
  /// Reports a failure of queued work.
  virtual MoeStatus checkHealth() { return MOE_STATUS_SUCCESS; }
  /// Gives up all work. Only the destructor is called afterwards.
  virtual void abandon() {}
};

/// Calls `test` until it sets its argument or fails, or the time is up.
MoeStatus pollUntilDone(double timeout,
                        const std::function<MoeStatus(bool &isDone)> &test);

MoeStatus checkTimeout(double timeout);
MoeStatus checkIndex(int32_t index, int32_t numRanks);

/// A function that runs on a communicator.
struct Connection : MoeFunction {
  decltype(MoeFunction::run) runBody;
};

} // namespace moe::runtime

struct MoeCommunicator {
  MoeCommunicator(std::unique_ptr<moe::runtime::Engine> engine, int32_t index,
                  int32_t numRanks, int32_t device = MOE_DEVICE_CPU,
                  double timeout = 0)
      : engine(std::move(engine)), index(index), numRanks(numRanks),
        device(device), timeout(timeout) {}
  MoeCommunicator(const MoeCommunicator &) = delete;
  MoeCommunicator &operator=(const MoeCommunicator &) = delete;
  ~MoeCommunicator();

  /// Runs `step`, unless an earlier one has failed. After a failure the ranks
  /// are out of step for good, so it aborts the engine.
  MoeStatus attempt(const std::function<MoeStatus()> &step);
  MoeStatus checkUsable() const;

  // These are steps.
  MoeStatus wait(void *stream, double seconds);
  MoeStatus gather(const void *data, const size_t *sizes, void *gathered);

  const std::unique_ptr<moe::runtime::Engine> engine;
  const int32_t index, numRanks, device;
  const double timeout;

  MoeTraffic traffic = {};
  std::list<moe::runtime::Connection> connections;

  /// Empty until they are set.
  std::vector<int64_t> tokenCounts;
  /// Set while a query runs only to find this rank's number of tokens.
  std::optional<int64_t> probedTokens;

  /// What the running function has queued, and the counts that it has read.
  std::vector<MoeTransfer> transfers;
  std::vector<std::vector<int64_t>> rowCounts;

private:
  MoeStatus exchangeInPlace(char *gathered, const size_t *sizes, void *stream);

  MoeStatus failure = MOE_STATUS_SUCCESS;
  std::string failureMessage;

  /// On a GPU, what `gather` sends host memory through.
  void *stagingStream = nullptr;
  void *staging = nullptr;
  size_t stagingSize = 0;
};

#endif // MOE_LIB_RUNTIME_RANKS_COMMUNICATOR_H
