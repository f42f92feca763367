//===- Collectives.cpp - The collectives that generated code calls --------===//
//
// All but the all-reduce come down to one run of rows for each peer, out and
// in. So an engine needs no more than to send and receive.
//
//===----------------------------------------------------------------------===//

#include "Communicator.h"

#include "../Call.h"
#include "../Error.h"
#include "moe/Runtime/Device.h"

#include <numeric>

using namespace moe::runtime;
using Counts = std::vector<int64_t>;

namespace {
/// A buffer, and the number of rows in it for each rank.
struct Runs {
  char *data;
  Counts counts;
  /// Whether every run starts at `data`, rather than after the one before.
  bool areShared = false;
};
} // namespace

static char *toPointer(intptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): generated code has indices.
  return reinterpret_cast<char *>(address);
}

static int64_t sum(const Counts &counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t(0));
}

/// Any failure stays with the communicator until the run ends.
template <typename Step>
static void communicate(MoeCall *call, Step step) {
  MoeCommunicator &ranks = *call->function->communicator;
  if (call->isActive())
    ranks.attempt([&] { return step(ranks); });
}

static MoeStatus queue(MoeCall *call, Runs out, Runs in, int64_t rowSize) {
  MoeCommunicator &ranks = *call->function->communicator;
  for (int32_t peer = 0; peer < ranks.numRanks; ++peer) {
    size_t sent = out.counts[peer] * rowSize;
    size_t received = in.counts[peer] * rowSize;
    if (peer == ranks.index) {
      if (out.counts[peer] != in.counts[peer])
        return invalidArgument("a rank sends itself ", out.counts[peer],
                               " rows, but expects ", in.counts[peer]);
      moeCallCopy(call, in.data, out.data, static_cast<int64_t>(sent));
    } else {
      if (sent)
        ranks.transfers.push_back({out.data, sent, peer, /*isSend=*/1});
      if (received)
        ranks.transfers.push_back({in.data, received, peer, /*isSend=*/0});
      ranks.traffic.sent += sent;
      ranks.traffic.received += received;
    }
    out.data += out.areShared ? 0 : sent;
    in.data += received;
  }
  return MOE_STATUS_SUCCESS;
}

static MoeStatus checkOwnTokens(const MoeCommunicator &ranks, int64_t tokens) {
  if (ranks.tokenCounts.empty())
    return invalidArgument("the function needs all ranks' token counts; share "
                           "the sizes, or set the counts, before a call");
  if (int64_t told = ranks.tokenCounts[ranks.index]; told != tokens)
    return invalidArgument("this rank has ", tokens,
                           " tokens, but its token count is ", told);
  return MOE_STATUS_SUCCESS;
}

int64_t moeCallTotalTokens(MoeCall *call, int64_t tokens) {
  MoeCommunicator &ranks = *call->function->communicator;
  if (ranks.probedTokens) {
    ranks.probedTokens = tokens;
    return tokens;
  }
  if (!call->status)
    call->status = checkOwnTokens(ranks, tokens);
  return ranks.tokenCounts.empty() ? tokens : sum(ranks.tokenCounts);
}

void moeCallAllReduce(MoeCall *call, intptr_t result, intptr_t input,
                      int64_t count, int64_t dtype) {
  communicate(call, [&](MoeCommunicator &ranks) {
    auto type = static_cast<MoeDType>(dtype);
    ranks.traffic.reduced += count * moeDTypeGetSize(type);
    return count ? ranks.engine->allReduce(toPointer(result), toPointer(input),
                                           count, type, call->stream)
                 : MOE_STATUS_SUCCESS;
  });
}

void moeCallAllGather(MoeCall *call, intptr_t result, intptr_t input,
                      int64_t rows, int64_t rowSize) {
  communicate(call, [&](MoeCommunicator &ranks) {
    MOE_RETURN_IF_FAILED(checkOwnTokens(ranks, rows));
    return queue(
        call,
        {toPointer(input), Counts(ranks.numRanks, rows), /*areShared=*/true},
        {toPointer(result), ranks.tokenCounts}, rowSize);
  });
}

void moeCallScatter(MoeCall *call, intptr_t result, int64_t tokens,
                    intptr_t input, int64_t rows, int64_t rowSize) {
  communicate(call, [&](MoeCommunicator &ranks) {
    MOE_RETURN_IF_FAILED(checkOwnTokens(ranks, tokens));
    if (rows != sum(ranks.tokenCounts))
      return invalidArgument("moe.reduce_scatter has ", rows,
                             " rows, but the ranks have ",
                             sum(ranks.tokenCounts), " tokens");
    return queue(call, {toPointer(input), ranks.tokenCounts},
                 {toPointer(result), Counts(ranks.numRanks, tokens)}, rowSize);
  });
}

void moeCallAllToAll(MoeCall *call, intptr_t result, intptr_t input,
                     int64_t rows, int64_t rowSize) {
  communicate(call, [&](MoeCommunicator &ranks) {
    if (rows % ranks.numRanks != 0)
      return invalidArgument("moe.all_to_all cannot cut ", rows, " rows into ",
                             ranks.numRanks, " equal runs");
    Counts counts(ranks.numRanks, rows / ranks.numRanks);
    return queue(call, {toPointer(input), counts}, {toPointer(result), counts},
                 rowSize);
  });
}

int64_t moeCallReadCounts(MoeCall *call, intptr_t counts) {
  int64_t handle = 0;
  communicate(call, [&](MoeCommunicator &ranks) {
    std::vector<int32_t> copy(ranks.numRanks);
    size_t size = copy.size() * sizeof(int32_t);
    if (call->device == MOE_DEVICE_CPU) {
      moeCallCopy(call, copy.data(), toPointer(counts), int64_t(size));
    } else {
      // The copy would wait too, but without a timeout.
      MOE_RETURN_IF_FAILED(ranks.wait(call->stream, ranks.timeout));
      MOE_RETURN_IF_FAILED(moeDeviceCopy(
          call->device, copy.data(), toPointer(counts), size, call->stream));
    }
    for (int32_t count : copy)
      if (count < 0)
        return invalidArgument("moe.all_to_all has a count of ", count);
    handle = static_cast<int64_t>(ranks.rowCounts.size());
    ranks.rowCounts.emplace_back(copy.begin(), copy.end());
    return MOE_STATUS_SUCCESS;
  });
  return handle;
}

void moeCallRaggedAllToAll(MoeCall *call, intptr_t result, int64_t room,
                           int64_t received, intptr_t input, int64_t rows,
                           int64_t sent, int64_t rowSize) {
  communicate(call, [&](MoeCommunicator &ranks) {
    const Counts &out = ranks.rowCounts[sent], &in = ranks.rowCounts[received];
    if (sum(out) > rows || sum(in) > room)
      return invalidArgument("moe.all_to_all is to send ", sum(out), " of ",
                             rows, " rows, and to receive ", sum(in), " in ",
                             room);
    char *spare = toPointer(result) + sum(in) * rowSize;
    size_t spareSize = (room - sum(in)) * rowSize;
    if (call->device == MOE_DEVICE_CPU)
      std::fill_n(spare, spareSize, 0);
    else
      MOE_RETURN_IF_FAILED(
          moeDeviceFill(call->device, spare, 0, spareSize, call->stream));
    return queue(call, {toPointer(input), out}, {toPointer(result), in},
                 rowSize);
  });
}

void moeCallBroadcast(MoeCall *call, intptr_t result, intptr_t input,
                      int64_t size, int64_t root) {
  communicate(call, [&](MoeCommunicator &ranks) {
    Counts in(ranks.numRanks);
    in[root] = 1;
    return queue(call,
                 {toPointer(input), Counts(ranks.numRanks, in[ranks.index]),
                  /*areShared=*/true},
                 {toPointer(result), in}, size);
  });
}

void moeCallExchange(MoeCall *call) {
  communicate(call, [&](MoeCommunicator &ranks) {
    MoeStatus status =
        ranks.transfers.empty()
            ? MOE_STATUS_SUCCESS
            : ranks.engine->exchange(ranks.transfers, call->stream);
    ranks.transfers.clear();
    return status;
  });
}
