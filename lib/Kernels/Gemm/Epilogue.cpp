//===- Epilogue.cpp - From accumulators to the result ---------------------===//

#include "Epilogue.h"

using namespace mlir;
using namespace mlir::moe::kernels;

constexpr int kFragmentSize = 8;
constexpr int kWarps = kWarpGroupSize / kWarpSize;

Epilogue::Epilogue(Kernel &k, const GemmPlan &plan, const Gemm &gemm,
                   I32 consumer)
    : k(k), plan(plan), activation(gemm.activation), bias(k.capture(gemm.bias)),
      result(k.capture(gemm.result)), consumer(consumer),
      fragmentCount(plan.getConsumerColumns() / kWarps / kFragmentSize) {
  int size = plan.stagingRows * plan.getStagingPitch();
  staging =
      k.allocateShared(result.getElementType(), plan.tiling.consumers * size) +
      consumer * size;
}

I32 Epilogue::getFragmentColumn(I32 index) const {
  int perBlock = fragmentCount / plan.tiling.blocks;
  I32 slab = index / perBlock * kWarps + k.warp % kWarps;
  return (slab * perBlock + index % perBlock) * kFragmentSize;
}

SmallVector<F32> Epilogue::loadBiases(Tile tile) const {
  SmallVector<F32> biases;
  for (int index = 0; bias && index < fragmentCount; ++index) {
    I32 column = tile.firstColumn + getFragmentColumn(index) + k.lane / 4;
    for (int part = 0; part < plan.arity; ++part) {
      Ptr row = bias + widen(tile.group * plan.arity + part) * plan.columns;
      biases.push_back((row + min(column, plan.columns - 1)).loadFloat());
    }
  }
  return biases;
}

I32 Epilogue::computeFragment(const Product &product, ArrayRef<F32> biases,
                              int index, int step) const {
  SmallVector<F32> pair;
  for (int element = 0; element < 2; ++element) {
    SmallVector<F32> parts;
    for (int part = 0; part < plan.arity; ++part) {
      int source = index * plan.arity + part;
      F32 sum = product.getPair(source / 2, source % 2, step)[element];
      parts.push_back(bias ? sum + biases[source] : sum);
    }
    pair.push_back(activation ? activation->emit(k, parts) : parts.front());
  }
  return packPair(result.getElementType(), pair[0], pair[1]);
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
  Ptr source = staging + (row * plan.getStagingPitch() + column);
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
  SmallVector<F32> biases = loadBiases(tile);
  for (int first = 0; first < plan.tiling.rows; first += plan.stagingRows) {
    int rows = std::min(plan.stagingRows, plan.tiling.rows - first);
    k.when(first < tile.rows, [&] {
      SmallVector<I32> fragments;
      for (int row = first; row < first + rows; row += kFragmentSize)
        for (int index = 0; index < fragmentCount; ++index)
          fragments.push_back(
              computeFragment(product, biases, index, row / kFragmentSize));
      k.sync(consumer + 1, kWarpGroupSize); // The last rows have been read.
      stage(fragments);
      k.sync(consumer + 1, kWarpGroupSize);
      storeStagedRows(tile, first, rows);
    });
  }
}
