//===- Projection.cpp - Small dense matrix products -----------------------===//

#include "moe/Kernels/Projection.h"

#include "moe/Kernels/Emitter/Async.h"
#include "moe/Kernels/Emitter/Warp.h"

#include <numeric>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

constexpr int kTileSize = Projection::kTileSize;
constexpr int kTileElements = kTileSize * kTileSize;
/// A warp loads from half a tile's rows at once. In a step, each of a row's
/// four lanes takes a run of its elements.
constexpr int kHalfTile = kTileSize / 2;
constexpr int kLanesPerRow = kWarpSize / kHalfTile;
constexpr int kRunLength = 8;
constexpr int kStepDepth = kLanesPerRow * kRunLength;

namespace {
using Words = SmallVector<I32>;
/// A lane's runs from the upper and the lower half of a tile.
using Runs = std::array<Words, 2>;

/// Computes `tiles` tiles side by side, in one block.
class Projector {
public:
  Projector(Kernel &k, const Projection &projection, int tiles);

  void prefetchWeights(I32 firstColumn);
  void run(I32 firstRow, I32 firstColumn);

private:
  /// Loads the run from element `first` of a row, with zeros past the depth.
  Words loadRun(Ptr row, int64_t stride, I32 first, bool mayOverrun);
  void multiplyAdd(const Runs &weights, const Runs &inputs,
                   MutableArrayRef<F32> sums);
  /// Returns this warp's share of a tile's sums, as two results of
  /// multiplyAddWarp.
  SmallVector<F32> multiply(I32 firstRow, I32 firstColumn);

  Kernel &k;
  Ptr input, weights, bias, result;
  bool transposed;
  I32 rows;
  int64_t columns, depth;
  int tiles, warpsPerTile;
  /// What the tensor cores take: the operands as they are, or widened to f32.
  Type operandType;
};
} // namespace

static bool hasAlignedRuns(const Projection &projection) {
  return !projection.transposed &&
         getRowLength(projection.input) % kRunLength == 0;
}

Projector::Projector(Kernel &k, const Projection &projection, int tiles)
    : k(k), input(k.capture(projection.input)),
      weights(k.capture(projection.weights)), bias(k.capture(projection.bias)),
      result(k.capture(projection.result)), transposed(projection.transposed),
      rows(k.captureCount(k.getHost().getRowCount(projection.input))),
      columns(getRowLength(projection.result)),
      depth(getRowLength(projection.input)), tiles(tiles),
      warpsPerTile(k.getThreadCount() / kWarpSize / tiles),
      operandType(hasAlignedRuns(projection) ? weights.getElementType()
                                             : k.getF32Type()) {}

void Projector::prefetchWeights(I32 firstColumn) {
  if (!transposed)
    prefetch(k, weights + widen(firstColumn) * depth,
             min(columns - firstColumn, tiles * kTileSize) * depth, k.thread,
             k.getThreadCount());
}

Words Projector::loadRun(Ptr row, int64_t stride, I32 first, bool mayOverrun) {
  int length = stride == 1 ? std::gcd<int64_t>(kRunLength, depth) : 1;
  Words words;
  for (int i = 0; i < kRunLength; i += length) {
    Pred exists = mayOverrun ? first + i < depth : true;
    Ptr source = row + widen(select(exists, first + i, 0)) * stride;
    Words loaded = operandType.isF32()
                       ? llvm::map_to_vector(source.loadFloats(length), toBits)
                       : source.as(k.getI32Type()).loadInts(length / 2);
    for (I32 word : loaded)
      words.push_back(select(exists, word, 0));
  }
  return words;
}

void Projector::multiplyAdd(const Runs &weights, const Runs &inputs,
                            MutableArrayRef<F32> sums) {
  // Both operands are in the same order, so it need not be that of the depth.
  const auto &[upper, lower] = weights;
  for (auto [half, words] : llvm::enumerate(inputs)) {
    MutableArrayRef<F32> sum = sums.slice(half * 4, 4);
    for (size_t i = 0; i < words.size(); i += 2)
      llvm::copy(
          multiplyAddWarp(k, operandType,
                          {upper[i], lower[i], upper[i + 1], lower[i + 1]},
                          {words[i], words[i + 1]}, sum),
          sum.begin());
  }
}

/// Returns the bits of `floats` that the tensor cores see, and leaves the rest.
static Runs takeLeadingBits(Runs &floats) {
  constexpr int kUnseenBits = (1 << 13) - 1;
  Runs leading;
  for (auto [from, to] : llvm::zip_equal(floats, leading))
    for (I32 &word : from) {
      to.push_back(word & ~kUnseenBits);
      word = toBits(fromBits(word) - fromBits(to.back()));
    }
  return leading;
}

SmallVector<F32> Projector::multiply(I32 firstRow, I32 firstColumn) {
  constexpr int kSums = kTileElements / kWarpSize;
  int64_t stepsInFlight =
      std::min<int64_t>(llvm::divideCeil(depth, kStepDepth * warpsPerTile),
                        operandType.isF32() ? 2 : 4);
  int64_t batchDepth = stepsInFlight * kStepDepth;
  bool mayOverrun = depth % batchDepth != 0;

  // Past the matrices' ends, lanes repeat the last row and column.
  auto loadStep = [&](I32 first) {
    Runs weightRuns, inputRuns;
    for (int half : {0, 1}) {
      I32 own = half * kHalfTile + k.lane / kLanesPerRow;
      I64 column = widen(min(firstColumn + own, columns - 1));
      I64 row = widen(min(firstRow + own, rows - 1));
      weightRuns[half] = loadRun(weights + column * (transposed ? 1 : depth),
                                 transposed ? columns : 1, first, mayOverrun);
      inputRuns[half] = loadRun(input + row * depth, 1, first, mayOverrun);
    }
    return std::pair(weightRuns, inputRuns);
  };

  SmallVector<Var<F32>> totals;
  for (int i = 0; i < kSums; ++i)
    totals.emplace_back(k, 0);
  k.loop(
      k.warp % warpsPerTile * batchDepth, depth, warpsPerTile * batchDepth,
      [&](I32 first) {
        SmallVector<std::pair<Runs, Runs>, 4> steps;
        for (int64_t i = 0; i < stepsInFlight; ++i)
          steps.push_back(loadStep(first + i * kStepDepth +
                                   k.lane % kLanesPerRow * kRunLength));
        // The tensor cores truncate their sums, so those are kept short.
        SmallVector<F32> sums(kSums, 0), trailing(kSums, 0);
        bool splitsWeights = weights.getElementType().isF32();
        for (auto &[weightRuns, inputRuns] : steps) {
          if (!splitsWeights) {
            multiplyAdd(weightRuns, inputRuns, sums);
            continue;
          }
          // Three parts hold all of an f32, and a 16-bit input is whole in one.
          multiplyAdd(takeLeadingBits(weightRuns), inputRuns, sums);
          multiplyAdd(takeLeadingBits(weightRuns), inputRuns, trailing);
          multiplyAdd(weightRuns, inputRuns, trailing);
        }
        // An infinite operand makes the trailing parts NaN.
        for (auto [total, sum, rest] : llvm::zip_equal(totals, sums, trailing))
          total = *total +
                  (splitsWeights ? select(isNaN(rest), sum, sum + rest) : sum);
      });
  return getValues(totals);
}

void Projector::run(I32 firstRow, I32 firstColumn) {
  Ptr shares = k.allocateShared(k.getF32Type(),
                                int64_t(tiles) * warpsPerTile * kTileElements);
  SmallVector<F32> sums =
      multiply(firstRow, firstColumn + k.warp / warpsPerTile * kTileSize);
  for (auto [i, sum] : llvm::enumerate(sums)) {
    I32 row = i / 4 * kHalfTile + k.lane % kLanesPerRow * 2 + i % 2;
    I32 column = i / 2 % 2 * kHalfTile + k.lane / kLanesPerRow;
    (shares + (k.warp * kTileElements + row * kTileSize + column))
        .storeFloat(sum);
  }
  k.sync();

  k.loop(k.thread, tiles * kTileElements, k.getThreadCount(), [&](I32 index) {
    I32 tile = index / kTileElements;
    I32 element = index % kTileElements;
    I32 row = firstRow + element / kTileSize;
    I32 column = firstColumn + tile * kTileSize + element % kTileSize;
    k.when((row < rows) & (column < columns), [&] {
      SmallVector<F32> terms;
      for (int i = 0; i < warpsPerTile; ++i)
        terms.push_back(
            (shares + ((tile * warpsPerTile + i) * kTileElements + element))
                .loadFloat());
      F32 sum = reduceThread<F32>(Reduction::Sum, terms);
      if (bias)
        sum = sum + (bias + column).loadFloat();
      (result + (widen(row) * columns + widen(column))).storeFloat(sum);
    });
  });
}

int64_t Projection::getMaxProfitableRows() const {
  // Each row tile reads the weights again, so this pays while all tiles run at
  // once, or if there are hardly any weights.
  constexpr int64_t kMaxTiles = 256;
  int64_t columnTiles = llvm::divideCeil(getRowLength(result), kTileSize);
  if (columnTiles == 1)
    return INT64_MAX;
  return hasAlignedRuns(*this) ? kMaxTiles / columnTiles * kTileSize : 0;
}

void kernels::launchProjection(Host &host, const Projection &projection) {
  constexpr int kThreads = 512;
  int64_t columnTiles =
      llvm::divideCeil(getRowLength(projection.result), kTileSize);
  Kernel k(host, "moe_project", kThreads);
  Projector projector(k, projection, /*tiles=*/1);
  I32 firstRow = k.block / columnTiles * kTileSize;
  I32 firstColumn = k.block % columnTiles * kTileSize;
  k.releaseNextKernel();
  k.when(firstRow == 0, [&] { projector.prefetchWeights(firstColumn); });
  k.waitForPreviousKernel();
  projector.run(firstRow, firstColumn);
  k.launch(ceilDiv(host.getRowCount(projection.input), kTileSize) *
           columnTiles);
}

void kernels::projectInCluster(Kernel &k, const Projection &projection,
                               function_ref<void()> next) {
  int64_t columns = getRowLength(projection.result);
  int64_t share = llvm::divideCeil(columns, kMaxClusterBlocks * kTileSize);
  int tiles = std::min<int64_t>(llvm::PowerOf2Ceil(share),
                                k.getThreadCount() / kWarpSize);
  int width = tiles * kTileSize;
  Projector projector(k, projection, tiles);
  projector.prefetchWeights(k.block * width);
  k.waitForPreviousKernel();
  k.loop(k.block * width, columns, kMaxClusterBlocks * width,
         [&](I32 firstColumn) {
           k.sync();
           projector.run(/*firstRow=*/0, firstColumn);
         });
  k.syncCluster();
  k.when(k.block == 0, next);
}
