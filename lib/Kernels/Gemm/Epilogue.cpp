//===- Epilogue.cpp - From accumulators to the result ---------------------===//

#include "Epilogue.h"

#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe::kernels;

constexpr int kFragmentSize = 8;

Epilogue::Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm,
                   I32 consumer)
    : k(k), plan(plan), activation(gemm.activation), bias(k.capture(gemm.bias)),
      upBias(k.capture(gemm.upBias)), rowScales(k.capture(gemm.rowScales)),
      result(k.capture(gemm.result)), consumer(consumer),
      fragmentCount(plan.getConsumerColumns() / kWarpsPerGroup /
                    kFragmentSize) {
  int size = plan.stagingRows * plan.getStagingPitch();
  Type type = gemm.input.getType().getElementType();
  staging =
      k.allocateShared(type, plan.tiling.consumers * size) + consumer * size;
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

void Epilogue::loadBiases(Tile tile) {
  bool interleaved = plan.gateLayout == GateLayout::Interleaved;
  int parts = plan.gateLayout == GateLayout::Separate ? 1 : plan.arity;
  Ptr sources[] = {bias, upBias};
  if (bias && parts == 2)
    sources[1] = bias + (interleaved ? 1 : plan.columns);
  for (int index = 0; index < fragmentCount; ++index) {
    I32 column = min(getOwnColumn(tile, index), plan.columns - 1);
    I64 offset = widen(tile.group) * (parts * plan.columns) +
                 widen(column * (interleaved ? 2 : 1));
    // Adding -0 changes no value, so it folds away.
    for (Ptr source : ArrayRef(sources).take_front(plan.arity))
      biases.push_back(source ? (source + offset).loadFloat() : -0.0f);
  }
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

Pair Epilogue::computeFragment(Tile tile, const Product &product, int index,
                               int row) const {
  SmallVector<Pair, 2> sums = getSums(product, index, row);
  auto compute = [&](int i) {
    F32 scale = 1;
    if (rowScales)
      scale =
          (rowScales + (tile.firstRow + min(getOwnRow(row) + i, tile.rows - 1)))
              .loadFloat();
    SmallVector<F32, 2> arguments;
    for (int part = 0; part < plan.arity; ++part)
      arguments.push_back(sums[part][i] * scale +
                          biases[index * plan.arity + part]);
    return activation ? activation->emit(k, arguments) : arguments.front();
  };
  return {compute(0), compute(1)};
}

void Epilogue::storeDirectly(Tile tile, const Product &product, int row) const {
  for (int index = 0; index < fragmentCount; ++index) {
    I32 column = getOwnColumn(tile, index);
    Pair values = computeFragment(tile, product, index, row);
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
  Ptr address = staging + (row * plan.getStagingPitch() +
                           getFragmentColumn(own % fragmentCount));
  for (size_t first = 0; first < fragments.size(); first += batch) {
    int firstRow = first / fragmentCount * kFragmentSize;
    storeTransposed(k, address + firstRow * plan.getStagingPitch(),
                    fragments.slice(first, batch));
  }
}

void Epilogue::storeStagedRows(Tile tile, int firstRow, int rows) const {
  int length = getVectorLength(result.getElementType(), plan.columns);
  int threadsPerRow = plan.getConsumerColumns() / length;
  int rowsPerPass = kWarpGroupSize / threadsPerRow;
  I32 row = k.thread % kWarpGroupSize / threadsPerRow;
  I32 column = k.thread % threadsPerRow * length;
  Ptr source = staging + (row % rows * plan.getStagingPitch() + column);
  Ptr destination = result + widen(tile.firstRow + row) * plan.columns +
                    (tile.firstColumn + column);
  Pred inside = plan.columns % plan.getTileColumns()
                    ? tile.firstColumn + column < plan.columns
                    : true;
  if (rowsPerPass > rows)
    inside = inside & (row < rows);

  // All loads come first, so that their latencies overlap.
  SmallVector<Value> vectors;
  for (int pass = 0; pass < rows; pass += rowsPerPass)
    vectors.push_back(
        (source + pass * plan.getStagingPitch()).loadVector(length));
  I32 rowsLeft = tile.rows - row;
  for (size_t i = 0; i < vectors.size(); ++i) {
    int offset = firstRow + i * rowsPerPass;
    k.when(inside & (offset < rowsLeft), [&] {
      (destination + offset * plan.columns).storeVector(vectors[i]);
    });
  }
}

void Epilogue::run(Tile tile, const Product &product) {
  loadBiases(tile);
  // Eight lanes' f32 results already fill a sector.
  if (result.getElementType().isF32()) {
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
          auto [low, high] = computeFragment(tile, product, index, row);
          fragments.push_back(packPair(result.getElementType(), low, high));
        }
      }
      k.sync(consumer + 1, kWarpGroupSize); // The last rows have been read.
      stage(fragments);
      k.sync(consumer + 1, kWarpGroupSize);
      storeStagedRows(tile, first, rows);
    });
  }
}
