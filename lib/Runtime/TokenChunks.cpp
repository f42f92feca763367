//===- TokenChunks.cpp - Running in a small workspace ---------------------===//

#include "TokenChunks.h"

#include "TensorChecks.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

using namespace moe::runtime;

/// Returns the product of the dynamic sizes, if there are any.
static std::optional<int64_t> countTokens(const MoeTensorSpec &spec,
                                          const MoeTensor &tensor) {
  std::optional<int64_t> count;
  for (int32_t axis = 0; axis < spec.rank; ++axis)
    if (spec.shape[axis] == MOE_DYNAMIC_SIZE)
      count = count.value_or(1) * tensor.shape[axis];
  return count;
}

std::optional<TokenChunks> TokenChunks::create(const MoeCall &call) {
  const MoeSignature &signature = call.function->signature;
  if (!signature.hasIndependentTokens)
    return std::nullopt;

  TokenChunks chunks(call);
  for (int32_t i = 0; i < signature.numInputs + signature.numOutputs; ++i) {
    int32_t output = i - signature.numInputs;
    const MoeTensorSpec &spec =
        output < 0 ? signature.inputs[i] : signature.outputs[output];
    const MoeTensor &tensor =
        output < 0 ? call.inputs[i] : call.outputs[output];
    uint64_t bytesPerToken = 0;
    if (std::optional<int64_t> count = countTokens(spec, tensor)) {
      if (chunks.numTokens == 0)
        chunks.numTokens = *count;
      if (*count == 0 || (output < 0 && *count != chunks.numTokens))
        return std::nullopt;
      bytesPerToken = getByteSize(tensor) / chunks.numTokens;
      uint64_t alignment = getAlignment(tensor);
      chunks.granule = std::lcm<int64_t>(
          chunks.granule, alignment / std::gcd(alignment, bytesPerToken));
    }
    chunks.operands.push_back(
        {spec, static_cast<char *>(tensor.data), bytesPerToken});
    chunks.tensors.push_back(tensor);
    chunks.tensors.back().strides = nullptr;
    chunks.sizes.insert(chunks.sizes.end(), tensor.shape,
                        tensor.shape + tensor.rank);
  }
  if (chunks.numTokens <= chunks.granule)
    return std::nullopt;
  return chunks;
}

MoeCall TokenChunks::select(MoeCall call, int64_t first, int64_t count) {
  size_t numInputs = call.function->signature.numInputs;
  int64_t *shape = sizes.data();
  int64_t *outputShapes = nullptr;
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto &[spec, data, bytesPerToken] = operands[i];
    tensors[i].data = data + first * bytesPerToken;
    tensors[i].shape = shape;
    if (i == numInputs)
      outputShapes = shape;
    // A batch of sequences becomes one sequence.
    int64_t size = count;
    for (int32_t axis = spec.rank - 1; axis >= 0; --axis)
      if (spec.shape[axis] == MOE_DYNAMIC_SIZE)
        shape[axis] = std::exchange(size, 1);
    shape += spec.rank;
  }
  call.inputs = tensors.data();
  call.outputs = tensors.data() + numInputs;
  call.chunkTokens = count;
  call.batchTokens = numTokens;
  call.function->inferShapes(&call, call.inputs, outputShapes);
  for (size_t i = numInputs; i < operands.size() && !call.status; ++i)
    moeCallCheck(&call,
                 getByteSize(tensors[i]) == count * operands[i].bytesPerToken,
                 "an output does not grow with the tokens", 0, 0);
  return call;
}

size_t TokenChunks::getWorkspaceSize(int64_t length) {
  // Fewer tokens may take other kernels, which need more.
  size_t size = 0;
  for (int64_t count : {length, (numTokens - 1) % length + 1}) {
    MoeCall chunk = select(whole, 0, count);
    if (!chunk.status)
      size = std::max(size, chunk.sizeWorkspace());
    if (chunk.status)
      return std::numeric_limits<size_t>::max();
  }
  return size;
}

size_t TokenChunks::fit(size_t available) {
  int64_t fitting = 1;
  for (int64_t excessive = (numTokens + granule - 1) / granule;
       excessive - fitting > 1;) {
    int64_t middle = fitting + (excessive - fitting) / 2;
    (getWorkspaceSize(middle * granule) <= available ? fitting : excessive) =
        middle;
  }
  chunkLength = fitting * granule;
  return getWorkspaceSize(chunkLength);
}

void TokenChunks::run(MoeCall &call) {
  for (int64_t first = 0; first < numTokens && !call.status;
       first += chunkLength) {
    MoeCall chunk =
        select(call, first, std::min(chunkLength, numTokens - first));
    chunk.run();
    call.status = chunk.status;
  }
}
