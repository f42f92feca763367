//===- TokenChunks.h - Running in a small workspace -------------*- C++ -*-===//

#ifndef MOE_LIB_RUNTIME_TOKENCHUNKS_H
#define MOE_LIB_RUNTIME_TOKENCHUNKS_H

#include "Call.h"

#include <optional>
#include <vector>

namespace moe::runtime {

/// Cuts a checked call into calls on runs of its tokens. In a function with
/// independent tokens, each tensor that has a dynamic size holds an equal run
/// of bytes for every token, in order.
class TokenChunks {
public:
  /// Returns nothing if the call cannot be cut.
  static std::optional<TokenChunks> create(const MoeCall &call);

  /// Chooses the longest chunks that need at most `available` bytes of
  /// workspace, or else the shortest. Returns the bytes that they need.
  size_t fit(size_t available);

  /// Runs the chunks one after another, as parts of `call`.
  void run(MoeCall &call);

private:
  /// One of the inputs, or after them of the outputs.
  struct Operand {
    MoeTensorSpec spec;
    char *data;
    /// Zero if all tokens share the tensor.
    uint64_t bytesPerToken;
  };

  explicit TokenChunks(const MoeCall &call) : whole(call) {}

  /// Returns `call` cut down to `count` tokens from `first`. It is valid until
  /// the next one, and has failed if the function refuses such shapes.
  MoeCall select(MoeCall call, int64_t first, int64_t count);
  size_t getWorkspaceSize(int64_t length);

  MoeCall whole;
  int64_t numTokens = 0;
  /// A chunk that starts at a multiple of so many tokens has aligned tensors.
  int64_t granule = 1;
  int64_t chunkLength = 0;
  std::vector<Operand> operands;
  /// The selected chunk's tensors, and their shapes one after another.
  std::vector<MoeTensor> tensors;
  std::vector<int64_t> sizes;
};

} // namespace moe::runtime

#endif // MOE_LIB_RUNTIME_TOKENCHUNKS_H
