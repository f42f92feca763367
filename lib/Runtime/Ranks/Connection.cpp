//===- Connection.cpp - Making sure that ranks belong together ------------===//
//
// Every rank learns what every other has to say, so all reach the same verdict,
// and none is left waiting.
//
//===----------------------------------------------------------------------===//

#include "Communicator.h"

#include "../Call.h"
#include "../Error.h"
#include "../TensorChecks.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>

using namespace moe::runtime;

namespace {
/// What one rank tells the others.
struct Report {
  int64_t status = MOE_STATUS_SUCCESS;
  int64_t tokens = 0;
  /// The rank's error, or else lines that must be the same on all.
  std::string text;
};
} // namespace

static MoeStatus shareReports(MoeCommunicator &ranks, const Report &own,
                              std::vector<Report> &reports) {
  struct Header {
    int64_t status, tokens;
    size_t length;
  } header = {own.status, own.tokens, own.text.size()};
  std::vector<Header> headers(ranks.numRanks);
  std::vector<size_t> sizes(ranks.numRanks, sizeof(Header));
  MOE_RETURN_IF_FAILED(ranks.gather(&header, sizes.data(), headers.data()));

  std::transform(headers.begin(), headers.end(), sizes.begin(),
                 [](const Header &other) { return other.length; });
  std::string texts(std::accumulate(sizes.begin(), sizes.end(), size_t(0)), 0);
  if (!texts.empty())
    MOE_RETURN_IF_FAILED(
        ranks.gather(own.text.data(), sizes.data(), texts.data()));
  size_t start = 0;
  for (const Header &other : headers) {
    reports.push_back(
        {other.status, other.tokens, texts.substr(start, other.length)});
    start += other.length;
  }
  return MOE_STATUS_SUCCESS;
}

/// Returns the first line of `text` that differs from `other`.
static std::string_view findDifference(std::string_view text,
                                       std::string_view other) {
  size_t common =
      std::mismatch(text.begin(), text.end(), other.begin(), other.end())
          .first -
      text.begin();
  text.remove_prefix(text.substr(0, common).rfind('\n') + 1);
  return text.empty() ? "there is no more" : text.substr(0, text.find('\n'));
}

/// Fails unless every rank has succeeded, and says the same.
static MoeStatus agree(MoeCommunicator &ranks, Report own,
                       std::vector<Report> &reports) {
  if (own.status)
    own.text = moeGetLastError();
  MOE_RETURN_IF_FAILED(
      ranks.attempt([&] { return shareReports(ranks, own, reports); }));
  for (int32_t i = 0; i < ranks.numRanks; ++i)
    if (reports[i].status)
      return fail(static_cast<MoeStatus>(reports[i].status), "on rank ", i,
                  " of the group, ", reports[i].text);
  const std::string &first = reports[0].text;
  for (int32_t i = 1; i < ranks.numRanks; ++i)
    if (const std::string &other = reports[i].text; other != first)
      return invalidArgument("the ranks disagree: on rank 0 of the group ",
                             findDifference(first, other), ", but on rank ", i,
                             " ", findDifference(other, first));
  return MOE_STATUS_SUCCESS;
}

static MoeStatus checkFit(const MoeFunction *function,
                          const MoeCommunicator &ranks) {
  const MoeSignature *signature = moeFunctionGetSignature(function);
  if (!signature)
    return MOE_STATUS_INVALID_ARGUMENT;
  const MoePartition *partition = function->partition;
  if (!partition || function->communicator)
    return invalidArgument("'", signature->name, "' ",
                           partition ? "is connected already"
                                     : "has no collectives");
  if (partition->index != ranks.index || partition->numRanks != ranks.numRanks)
    return invalidArgument("'", signature->name, "' was compiled as rank ",
                           partition->index, " of ", partition->numRanks,
                           ", but the communicator has ", ranks.index, " of ",
                           ranks.numRanks);
  if (!std::strcmp(signature->target, "cpu") !=
      (ranks.device == MOE_DEVICE_CPU))
    return invalidArgument("'", signature->name, "' was compiled for ",
                           signature->target, ", but the communicator is for ",
                           describeDevice(ranks.device));
  return MOE_STATUS_SUCCESS;
}

/// A failed collective leaves the call's status alone until the end. Code for
/// the CPU is safe on any data, but not if some of its loops are left out.
static void runConnected(MoeCall *call, const MoeTensor *inputs,
                         const MoeTensor *outputs, void *workspace) {
  const auto &connection = static_cast<const Connection &>(*call->function);
  MoeCommunicator &ranks = *connection.communicator;
  if (!call->isActive())
    return connection.runBody(call, inputs, outputs, workspace);
  call->status =
      call->device == ranks.device
          ? ranks.checkUsable()
          : invalidArgument("the tensors are on ", describeDevice(call->device),
                            ", but the communicator is for ",
                            describeDevice(ranks.device));
  if (call->status)
    return;
  ranks.rowCounts.clear();
  connection.runBody(call, inputs, outputs, workspace);
  call->status = ranks.attempt([&] { return call->status; });
}

const MoePartition *moeFunctionGetPartition(const MoeFunction *function) {
  return moeFunctionGetSignature(function) ? function->partition : nullptr;
}

MoeStatus moeFunctionConnect(const MoeFunction *function,
                             MoeCommunicator *communicator,
                             const MoeFunction **connected) {
  MOE_RETURN_IF_FAILED(checkNotNull(communicator, "communicator"));
  MOE_RETURN_IF_FAILED(checkNotNull(connected, "connected"));
  Report own;
  own.status = checkFit(function, *communicator);
  if (!own.status)
    own.text = function->partition->agreement;
  std::vector<Report> reports;
  MOE_RETURN_IF_FAILED(agree(*communicator, own, reports));

  Connection &connection = communicator->connections.emplace_back(
      Connection{*function, function->run});
  connection.communicator = communicator;
  connection.run = runConnected;
  // Ranks that ran in chunks would differ in their number of collectives.
  connection.signature.hasIndependentTokens = 0;
  *connected = &connection;
  return MOE_STATUS_SUCCESS;
}

static std::string describeDynamicSizes(const MoeSignature &signature,
                                        const MoeTensor *inputs) {
  std::string text;
  for (int32_t i = 0; i < signature.numInputs; ++i)
    for (int32_t axis = 0; axis < inputs[i].rank; ++axis)
      if (signature.inputs[i].shape[axis] == MOE_DYNAMIC_SIZE)
        text += concat("axis ", axis, " of input ", i, " is ",
                       inputs[i].shape[axis], "\n");
  return text;
}

MoeStatus moeFunctionShareSizes(const MoeFunction *connected,
                                const MoeTensor *inputs, int32_t numInputs) {
  if (!moeFunctionGetSignature(connected))
    return MOE_STATUS_INVALID_ARGUMENT;
  if (!connected->communicator)
    return invalidArgument("expected a function from moeFunctionConnect");
  MoeCommunicator &ranks = *connected->communicator;

  Report own;
  size_t workspaceSize = 0;
  ranks.probedTokens = 0;
  own.status =
      moeFunctionGetWorkspaceSize(connected, inputs, numInputs, &workspaceSize);
  own.tokens = *ranks.probedTokens;
  ranks.probedTokens.reset();
  if (!own.status && !connected->partition->splitsTokens)
    own.text = describeDynamicSizes(connected->signature, inputs);

  std::vector<Report> reports;
  MOE_RETURN_IF_FAILED(agree(ranks, own, reports));
  if (!connected->partition->needsTokenCounts)
    return MOE_STATUS_SUCCESS;
  ranks.tokenCounts.clear();
  for (const Report &report : reports)
    ranks.tokenCounts.push_back(report.tokens);
  return MOE_STATUS_SUCCESS;
}
