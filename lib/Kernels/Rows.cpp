//===- Rows.cpp - Kernels that stream over rows ---------------------------===//

#include "moe/Kernels/Rows.h"

#include "moe/Kernels/Emitter/Async.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

namespace {
/// A kernel in which each thread makes one vector of the result.
class RowKernel : public Kernel {
public:
  RowKernel(Host &host, StringRef name, Buffer result)
      : Kernel(host, name, kThreads), rowLength(getRowLength(result)),
        vectorLength(
            getVectorLength(result.getType().getElementType(), rowLength)),
        result(result) {}

  /// Runs `body`, which must wait for the previous kernel, and launches.
  void launchForEachVector(
      function_ref<void(I64 row, I64 column, Ptr destination)> body) {
    int64_t vectorsPerRow = rowLength / vectorLength;
    I64 vectors = getHost().getRowCount(result) * vectorsPerRow;
    Ptr destination = capture(result);
    releaseNextKernel();
    I64 vector = widen(block) * kThreads + widen(thread);
    when(vector < capture(vectors), [&] {
      I64 row = vector / vectorsPerRow;
      body(row, (vector - row * vectorsPerRow) * vectorLength,
           destination + vector * vectorLength);
    });
    launch(ceilDiv(vectors, kThreads));
  }

  const int64_t rowLength;
  const int vectorLength;

private:
  static constexpr int kThreads = 128;
  Buffer result;
};
} // namespace

void kernels::launchRowGather(Host &host, Buffer source, Buffer indices,
                              Buffer result, Buffer scales) {
  RowKernel k(host, "moe_gather_rows", result);
  k.launchForEachVector([&](I64 row, I64 column, Ptr destination) {
    k.waitForPreviousKernel();
    I32 index = (k.capture(indices) + row).loadInt();
    Ptr from = k.capture(source) + (widen(index) * k.rowLength + column);
    auto copy = [&] {
      if (!scales)
        return destination.storeVector(from.loadVector(k.vectorLength));
      F32 scale = (k.capture(scales) + row).loadFloat();
      destination.storeFloats(llvm::map_to_vector(
          from.loadFloats(k.vectorLength), [&](F32 x) { return x * scale; }));
    };
    k.when(inRange(index, k.captureCount(host.getRowCount(source))), copy, [&] {
      Type bits = k.getIntegerType(result.getType().getElementTypeBitWidth());
      destination.as(bits).storeInts(SmallVector<I32>(k.vectorLength, 0));
    });
  });
}

/// Drops the lines of a token's rows from L2 once they have been summed, which
/// saves writing them to memory. The lanes of a line deal out the choices.
static void discardRows(RowKernel &k, const Combine &combine, Ptr rows,
                        Ptr positions, I64 token, I64 column) {
  constexpr int kLineLanes = kLineBytes / kVectorBytes;
  // Of more, hardly any are still there.
  constexpr int64_t kMaxBytes = 64 << 20;
  int64_t rowBytes = k.rowLength * getByteWidth(rows.getElementType());
  if (rowBytes % kLineBytes != 0)
    return;
  I32 rowCount = k.captureCount(k.getHost().getRowCount(combine.rows));
  I32 own = k.lane % kLineLanes;
  Ptr line = rows + (column - widen(own * k.vectorLength));
  // A host that does its own allocating may align less.
  Pred isAligned = rows.isAlignedTo(kLineBytes);
  k.when(isAligned & (rowCount <= kMaxBytes / rowBytes), [&] {
    k.syncWarp(kLineLanes);
    k.loop(own, combine.choices, kLineLanes, [&](I32 choice) {
      I32 row =
          (positions + (token * combine.choices + widen(choice))).loadInt();
      k.when(row >= 0,
             [&] { discardLine(k, line + widen(row) * k.rowLength); });
    });
  });
}

void kernels::launchCombine(Host &host, const Combine &combine) {
  constexpr int64_t kMaxLoadsInFlight = 16;
  int64_t choices = combine.choices;
  int64_t batch = std::min(choices, kMaxLoadsInFlight);

  RowKernel k(host, "moe_combine", combine.result);
  Ptr source = k.capture(combine.rows);
  Ptr positions = k.capture(combine.positions);
  Ptr weights = k.capture(combine.weights);
  Ptr addend = k.capture(combine.addend);
  k.launchForEachVector([&](I64 token, I64 column, Ptr destination) {
    SmallVector<Var<F32>> sums;
    for (int i = 0; i < k.vectorLength; ++i)
      sums.emplace_back(k, 0);

    auto addSlots = [&](I32 first, int64_t count) {
      if (!positions)
        k.waitForPreviousKernel();
      SmallVector<std::pair<I32, F32>> terms;
      for (int64_t j = 0; j < count; ++j) {
        I64 slot = token * choices + widen(first + j);
        I32 row = positions ? (positions + slot).loadInt() : narrow(slot);
        terms.emplace_back(row, weights ? (weights + slot).loadFloat() : 1);
      }
      if (positions)
        k.waitForPreviousKernel();
      // A skipped slot reads row 0 and drops it: branches would keep the loads
      // from overlapping.
      for (auto [row, weight] : terms) {
        Ptr vector = source + (widen(max(row, 0)) * k.rowLength + column);
        for (auto [sum, value] :
             llvm::zip_equal(sums, vector.loadFloats(k.vectorLength)))
          sum = select(row < 0, *sum, fma(weight, value, *sum));
      }
    };
    int64_t rest = choices % batch;
    k.loop(0, choices - rest, batch,
           [&](I32 first) { addSlots(first, batch); });
    if (rest)
      addSlots(choices - rest, rest);
    if (addend) {
      Ptr vector = addend + (token * k.rowLength + column);
      for (auto [sum, value] :
           llvm::zip_equal(sums, vector.loadFloats(k.vectorLength)))
        sum = *sum + value;
    }
    destination.storeFloats(getValues(sums));
    if (combine.usesUpRows)
      discardRows(k, combine, source, positions, token, column);
  });
}

void kernels::launchActivation(Host &host, const Activation &activation) {
  RowKernel k(host, "moe_activation", activation.result);
  int arity = activation.function.getArity();
  int length = k.vectorLength;
  k.launchForEachVector([&](I64 row, I64 column, Ptr destination) {
    k.waitForPreviousKernel();
    I64 rowStart = row * getRowLength(activation.input);
    Ptr input = k.capture(activation.input);
    auto locatePart = [&](int part) {
      if (activation.interleaved)
        return input + (rowStart + column * arity + part * length);
      if (activation.up && part == 1)
        return k.capture(activation.up) + (rowStart + column);
      return input + (rowStart + column + part * k.rowLength);
    };
    SmallVector<SmallVector<F32>> arguments(length);
    for (int part = 0; part < arity; ++part)
      for (auto [i, value] :
           llvm::enumerate(locatePart(part).loadFloats(length)))
        arguments[activation.interleaved ? (part * length + i) / arity : i]
            .push_back(value);
    destination.storeFloats(
        llvm::map_to_vector(arguments, [&](ArrayRef<F32> parts) {
          return activation.function.emit(k, parts);
        }));
  });
}
