//===- Ranks.cpp - Running a function on all ranks of an MPI job ----------===//

#include "Ranks.h"

#include "../Support.h"
#include "FunctionAnalysis.h"
#include "Invocation.h"

#include "llvm/ADT/Sequence.h"

#include <deque>

using namespace mlir;
using namespace mlir::moe;
using llvm::Error;
using llvm::Expected;

Expected<Ranks> Ranks::join(double timeout) {
  MoeCommunicator *communicator = nullptr;
  if (Error error = toError(moeCommunicatorCreateMPI(
          /*group=*/nullptr, /*numRanks=*/0, timeout, &communicator)))
    return error;
  return Ranks(communicator);
}

std::string Ranks::getPipelineOption(StringRef strategy,
                                     StringRef others) const {
  auto group = llvm::to_vector(llvm::seq(getNumRanks()));
  return llvm::formatv(
      " partition='strategy={0} rank={1} rank-group={2:$[,]} {3}'", strategy,
      getIndex(), llvm::iterator_range(group), others);
}

Error Ranks::connect(const MoeFunction *partitioned) {
  return toError(
      moeFunctionConnect(partitioned, communicator.get(), &function));
}

MoeSignature Ranks::getWholeSignature(const FunctionAnalysis &analysis) {
  MoeSignature signature = *moeFunctionGetSignature(function);
  wholeSpecs.assign(signature.inputs, signature.inputs + signature.numInputs);
  wholeShapes.resize(wholeSpecs.size());
  for (auto [index, spec, shape] : llvm::enumerate(wholeSpecs, wholeShapes)) {
    shape = analysis.getInputShape(index);
    spec.shape = shape.data();
  }
  signature.inputs = wholeSpecs.data();
  return signature;
}

bool Ranks::isSplit(const MoeTensorSpec &spec) const {
  return moeFunctionGetPartition(function)->splitsTokens && spec.rank > 0 &&
         spec.shape[0] == MOE_DYNAMIC_SIZE;
}

/// Lists this rank's part of the experts, and then of the tokens.
Expected<SmallVector<MoeShardRange>>
Ranks::findRanges(ArrayRef<const HostTensor *> inputs,
                  ArrayRef<int64_t> tokens) {
  const MoePartition &partition = *moeFunctionGetPartition(function);
  SmallVector<MoeShardRange> ranges(
      ArrayRef(partition.ranges, partition.numRanges));
  if (!tokens.empty() && !partition.splitsTokens)
    return makeError("--rank-tokens needs a strategy that splits the tokens");
  if (!tokens.empty() && tokens.size() != size_t(getNumRanks()))
    return makeError("--rank-tokens has {0} sizes, but there are {1} ranks",
                     tokens.size(), getNumRanks());

  for (int64_t index : llvm::seq<int64_t>(inputs.size())) {
    if (!isSplit(moeFunctionGetSignature(function)->inputs[index]))
      continue;
    int64_t total = inputs[index]->getShape().front();
    auto getBegin = [&](int64_t rank) {
      return tokens.empty() ? total * rank / getNumRanks()
                            : llvm::sum_of(tokens.take_front(rank));
    };
    if (getBegin(getNumRanks()) != total)
      return makeError(
          "--rank-tokens sums to {0}, but input {1} has {2} tokens",
          getBegin(getNumRanks()), index, total);
    ranges.push_back(
        {index, /*axis=*/0, getBegin(getIndex()), getBegin(getIndex() + 1)});
  }
  return ranges;
}

/// Joins the `ranges` of `whole`, which are all of one axis.
static Expected<HostTensor> select(const HostTensor &whole,
                                   ArrayRef<MoeShardRange> ranges) {
  int64_t axis = ranges.front().axis;
  SmallVector<int64_t> shape(whole.getShape());
  int64_t length = std::exchange(shape[axis], 0);
  for (const MoeShardRange &range : ranges)
    shape[axis] += range.end - range.begin;
  Expected<HostTensor> part = HostTensor::allocate(whole.getDType(), shape);
  if (!part)
    return part;

  int64_t stride =
      *getByteSize(whole.getDType(), ArrayRef(shape).slice(axis + 1));
  char *next = part->getBytes().data();
  for (ArrayRef<char> rest = whole.getBytes(); !rest.empty();
       rest = rest.drop_front(length * stride))
    for (const MoeShardRange &range : ranges)
      next = std::copy(rest.data() + range.begin * stride,
                       rest.data() + range.end * stride, next);
  return part;
}

template <typename T>
Expected<std::vector<T>> Ranks::gatherValues(const T &own) {
  std::vector<T> all(getNumRanks());
  std::vector<size_t> sizes(all.size(), sizeof(T));
  if (Error error = toError(moeCommunicatorGather(communicator.get(), &own,
                                                  sizes.data(), all.data())))
    return error;
  return all;
}

Expected<HostTensor> Ranks::gatherResult(const HostTensor &own,
                                         const MoeTensorSpec &spec) {
  ArrayRef<char> bytes = own.getBytes();
  SmallVector<int64_t> shape(own.getShape());
  Expected<std::vector<size_t>> sizes = gatherValues(bytes.size());
  if (!sizes)
    return sizes.takeError();
  std::vector<char> all(llvm::sum_of(*sizes));
  if (Error error = toError(moeCommunicatorGather(
          communicator.get(), bytes.data(), sizes->data(), all.data())))
    return error;

  if (isSplit(spec)) {
    Expected<std::vector<int64_t>> rows = gatherValues(shape.front());
    if (!rows)
      return rows.takeError();
    shape.front() = llvm::sum_of(*rows);
    bytes = all;
  } else if (!llvm::all_equal(*sizes) ||
             !std::equal(all.begin() + sizes->front(), all.end(),
                         all.begin())) {
    return makeError("a result of {0} differs between the ranks",
                     own.formatType());
  }
  if (getByteSize(own.getDType(), shape) != int64_t(bytes.size()))
    return makeError("the ranks' results differ in more than axis 0");
  Expected<HostTensor> whole = HostTensor::allocate(own.getDType(), shape);
  if (whole)
    llvm::copy(bytes, whole->getBytes().begin());
  return whole;
}

Error Ranks::run(ArrayRef<const HostTensor *> inputs,
                 ArrayRef<int64_t> tokens) {
  const MoeSignature &signature = *moeFunctionGetSignature(function);
  if (moeFunctionGetPartition(function)->splitsTokens &&
      llvm::none_of(ArrayRef(signature.inputs, signature.numInputs),
                    [&](const MoeTensorSpec &spec) { return isSplit(spec); }))
    return makeError("to share out the tokens, axis 0 of their input must be "
                     "dynamic");
  Expected<SmallVector<MoeShardRange>> ranges = findRanges(inputs, tokens);
  if (!ranges)
    return ranges.takeError();

  SmallVector<const HostTensor *> own(inputs);
  std::deque<HostTensor> parts;
  for (ArrayRef<MoeShardRange> rest = *ranges; !rest.empty();) {
    ArrayRef<MoeShardRange> ofAxis = rest.take_while([&](MoeShardRange range) {
      return range.input == rest[0].input && range.axis == rest[0].axis;
    });
    Expected<HostTensor> part = select(*own[rest[0].input], ofAxis);
    if (!part)
      return part.takeError();
    own[rest[0].input] = &parts.emplace_back(std::move(*part));
    rest = rest.drop_front(ofAxis.size());
  }

  auto views = llvm::map_to_vector(
      own, [](const HostTensor *input) { return input->getView(); });
  if (Error error = toError(
          moeFunctionShareSizes(function, views.data(), signature.numInputs)))
    return error;
  Invocation invocation(function, MOE_DEVICE_CPU);
  if (Error error = invocation.run(own, Poison::NaN))
    return error;

  if (Error error = gatherValues(moeCommunicatorGetTraffic(communicator.get()))
                        .moveInto(traffic))
    return error;
  for (auto [index, result] : llvm::enumerate(invocation.getResults())) {
    Expected<HostTensor> whole = gatherResult(result, signature.outputs[index]);
    if (!whole)
      return whole.takeError();
    results.push_back(std::move(*whole));
  }
  return Error::success();
}

void Ranks::printTraffic(raw_ostream &os) const {
  for (auto [index, bytes] : llvm::enumerate(traffic))
    os << llvm::formatv("rank {0}: {1} bytes sent, {2} received, {3} "
                        "all-reduced\n",
                        index, bytes.sent, bytes.received, bytes.reduced);
}
