//===- Epilogue.cpp - From accumulators to the result ---------------------===//

#include "Epilogue.h"

#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe::kernels;

constexpr int kFragmentSize = 8;

Epilogue::Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm,
                   SumCorrection &correction, const InputConversion *next,
                   I32 consumer)
    : k(k), plan(plan), activation(gemm.activation), correction(correction),
      consumer(consumer), stagedColumn(consumer % plan.stagingConsumers *
                                       plan.getConsumerColumns()),
      fragmentCount(plan.getConsumerColumns() / kWarpsPerGroup /
                    kFragmentSize) {
  if (plan.convertsResult)
    writer.emplace(k, *next);
  else
    result = k.capture(gemm.result);
  Type type = gemm.result.getType().getElementType();
  if (type.isF32())
    return;
  int size = plan.stagingRows * plan.getStagingPitch();
  int count = plan.tiling.consumers / plan.stagingConsumers;
  staging = k.allocateShared(type, count * size) +
            consumer / plan.stagingConsumers * size;
}

I32 Epilogue::getFragmentColumn(I32 index) const {
  // A warp's 16 rows of a block make two fragments, or one if they pair up.
  int perBlock = plan.arity == 1 || plan.pairing == Pairing::Blocks ? 2 : 1;
  I32 slab = index / perBlock * kWarpsPerGroup + k.warp % kWarpsPerGroup;
  return (slab * perBlock + index % perBlock) * kFragmentSize;
}

I32 Epilogue::getOwnColumn(Tile tile, int index) const {
  return tile.firstColumn + getFragmentColumn(index) + k.lane / 4;
}

SmallVector<Pair, 2> Epilogue::getSums(const Product &product, int index,
                                       int row) const {
  int step = row / kMmaColumnStep;
  if (plan.arity == 1)
    return {product.getPair(index / 2, index % 2, step)};
  if (plan.pairing == Pairing::Blocks)
    return {product.getPair(0, index, step), product.getPair(1, index, step)};
  Pair upper = product.getPair(index, 0, step);
  Pair lower = product.getPair(index, 1, step);
  if (plan.pairing == Pairing::Halves)
    return {upper, lower};

  // Column c is rows 2c and 2c + 1 of the 16, and belongs in lanes 4c to 4c
  // + 3. Lanes of even rows offer what the first four columns need from them
  // while lanes of odd rows offer what the last four need, and then the
  // reverse.
  Pred isEven = k.lane / 4 % 2 == 0, isFirst = k.lane < 16;
  I32 gateLane = k.lane / 4 % 4 * 8 + k.lane % 4;
  I32 firstLane = gateLane + select(isFirst, I32(0), I32(4));
  SmallVector<Pair, 2> sums = {upper, lower};
  for (int i = 0; i < 2; ++i) {
    F32 first = fromBits(
        readLane(k, toBits(select(isEven, upper[i], lower[i])), firstLane));
    F32 second = fromBits(
        readLane(k, toBits(select(isEven, lower[i], upper[i])), firstLane ^ 4));
    sums[0][i] = select(isFirst, first, second);
    sums[1][i] = select(isFirst, second, first);
  }
  return sums;
}

Pair Epilogue::computeFragment(const Product &product, int index,
                               int row) const {
  SmallVector<Pair, 2> sums = getSums(product, index, row);
  for (auto [part, pair] : llvm::enumerate(sums))
    pair = correction.apply(pair, columnTerms[index * plan.arity + part],
                            getOwnRow(row));
  auto compute = [&](int i) {
    auto arguments = llvm::map_to_vector(sums, [&](Pair p) { return p[i]; });
    return activation ? activation->emit(k, arguments) : arguments.front();
  };
  return {compute(0), compute(1)};
}

void Epilogue::storeDirectly(Tile tile, const Product &product, int row) const {
  for (int index = 0; index < fragmentCount; ++index) {
    I32 column = getOwnColumn(tile, index);
    Pair values = computeFragment(product, index, row);
    for (int i = 0; i < 2; ++i) {
      I32 own = getOwnRow(row) + i;
      k.when((own < tile.rows) & (column < plan.columns), [&] {
        (result + widen(tile.firstRow + own) * plan.columns + column)
            .storeFloat(values[i]);
      });
    }
  }
}

void Epilogue::stage(ArrayRef<I32> fragments) const {
  int batch = std::min<int>(fragments.size(), 4);
  I32 own = k.lane / kFragmentSize % batch;
  I32 row = own / fragmentCount * kFragmentSize + k.lane % kFragmentSize;
  Ptr address = staging + (row * plan.getStagingPitch() + stagedColumn +
                           getFragmentColumn(own % fragmentCount));
  for (size_t first = 0; first < fragments.size(); first += batch) {
    int firstRow = first / fragmentCount * kFragmentSize;
    storeTransposed(k, address + firstRow * plan.getStagingPitch(),
                    fragments.slice(first, batch));
  }
}

void Epilogue::storeStagedRows(Tile tile, int firstRow, int rows) const {
  int length = getVectorLength(staging.getElementType(), plan.columns);
  int threads = plan.stagingConsumers * kWarpGroupSize;
  int threadsPerRow = plan.getStagingColumns() / length;
  int rowsPerPass = threads / threadsPerRow;
  I32 thread = (k.thread - kWarpGroupSize) % threads;
  I32 row = thread / threadsPerRow;
  I32 column = thread % threadsPerRow * length;
  Ptr source = staging + (row % rows * plan.getStagingPitch() + column);
  column = column + tile.firstColumn - stagedColumn;
  Pred inside =
      plan.columns % plan.getTileColumns() ? column < plan.columns : true;
  if (rowsPerPass > rows)
    inside = inside & (row < rows);
  I32 rowsLeft = tile.rows - row;

  if (writer) {
    for (int pass = 0; pass < rows; pass += rowsPerPass)
      writer->write(source + pass * plan.getStagingPitch(), tile.group,
                    tile.firstRow + row + (firstRow + pass), column,
                    inside & (firstRow + pass < rowsLeft));
    return;
  }

  // All loads come first, so that their latencies overlap.
  SmallVector<Value> vectors;
  for (int pass = 0; pass < rows; pass += rowsPerPass)
    vectors.push_back(
        (source + pass * plan.getStagingPitch()).loadVector(length));
  Ptr destination = result + widen(tile.firstRow + row) * plan.columns + column;
  for (size_t i = 0; i < vectors.size(); ++i) {
    int offset = firstRow + i * rowsPerPass;
    k.when(inside & (offset < rowsLeft), [&] {
      (destination + offset * plan.columns).storeVector(vectors[i]);
    });
  }
}

void Epilogue::syncStaging() const {
  // SumCorrection has a barrier for each consumer.
  int threads = plan.stagingConsumers * kWarpGroupSize;
  k.sync(plan.stagingConsumers == 1 ? consumer + 1 : 3, threads);
}

void Epilogue::run(Tile tile, const Product &product) {
  columnTerms.clear();
  for (int index = 0; index < fragmentCount; ++index)
    for (int part = 0; part < plan.arity; ++part)
      columnTerms.push_back(
          correction.loadColumn(tile.group, part, getOwnColumn(tile, index)));
  correction.loadRows(tile, consumer);

  // Eight lanes' f32 results already fill a sector.
  if (!staging) {
    for (int row = 0; row < plan.tiling.rows; row += kFragmentSize)
      k.when(row < tile.rows, [&] { storeDirectly(tile, product, row); });
    return;
  }

  for (int first = 0; first < plan.tiling.rows; first += plan.stagingRows) {
    int rows = std::min(plan.stagingRows, plan.tiling.rows - first);
    k.when(first < tile.rows, [&] {
      SmallVector<I32> fragments;
      for (int row = first; row < first + rows; row += kFragmentSize) {
        for (int index = 0; index < fragmentCount; ++index) {
          auto [low, high] = computeFragment(product, index, row);
          fragments.push_back(packPair(staging.getElementType(), low, high));
        }
      }
      syncStaging(); // The last rows have been read.
      stage(fragments);
      syncStaging();
      storeStagedRows(tile, first, rows);
    });
  }
}
