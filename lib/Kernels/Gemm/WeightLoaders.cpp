//===- WeightLoaders.cpp - Loading a GEMM's weights -----------------------===//

#include "Loaders.h"
#include "moe/Kernels/Emitter/Warp.h"
#include "moe/Kernels/Emitter/Wgmma.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

constexpr int kStepDepth = GemmPlan::kStepDepth;

namespace {

/// Loads a stage with one TMA copy, which also deals out gate and up rows
/// eight at a time.
class TileBoxLoader : public Loader {
public:
  TileBoxLoader(Kernel &k, const GemmPlan &plan, Buffer weights)
      : Loader(k, plan), map(captureTensorMap(weights, getAxes())) {}

  void load(Tile tile, I32 depth, Slot slot) override {
    SmallVector<I32> corner = {depth, tile.firstColumn, tile.group};
    if (plan.arity == 2)
      corner = {depth, 0, 0, tile.firstColumn / kSwizzleRows, tile.group};
    k.when(electLane(k), [&] {
      slot.full.arriveExpecting(plan.getWeightBytes());
      copyBox(k, slot.data, map, corner, slot.full,
              /*streaming=*/tile.ownsWeights);
    });
  }

private:
  SmallVector<TensorMapAxis> getAxes() const {
    WeightStrides strides = plan.getWeightStrides();
    TensorMapAxis depth = {plan.depth, 1, kStepDepth};
    TensorMapAxis groups = {plan.groups, strides.group, 1};
    if (plan.arity == 1)
      return {
          depth, {plan.columns, strides.column, plan.getTileColumns()}, groups};
    return {depth,
            {kSwizzleRows, strides.column, kSwizzleRows},
            {plan.arity, strides.part, plan.arity},
            {plan.columns / kSwizzleRows, kSwizzleRows * strides.column,
             plan.getTileColumns() / kSwizzleRows},
            groups};
  }

  Ptr map;
};

/// Loads a stage with one TMA copy for each block of 64 weight rows. That takes
/// transposed weights, and gate and up from separate tensors.
class BlockBoxLoader : public Loader {
public:
  BlockBoxLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : Loader(k, plan) {
    for (Buffer buffer : {gemm.weights, gemm.upWeights})
      if (buffer)
        maps.push_back(captureTensorMap(buffer, getAxes()));
  }

  void load(Tile tile, I32 depth, Slot slot) override {
    int parts = plan.pairing == Pairing::Blocks ? 2 : 1;
    k.when(electLane(k), [&] {
      slot.full.arriveExpecting(plan.getWeightBytes());
      for (int block = 0; block * kMmaRows < plan.getTileWeightRows();
           ++block) {
        I32 row =
            tile.firstColumn * getRowsPerColumn() + block / parts * kMmaRows;
        int part = block % parts, map = maps.size() == 2 ? part : 0;
        SmallVector<I32> corner = {depth, row, part - map, tile.group};
        if (plan.transposed)
          std::swap(corner[0], corner[1]);
        copyBox(k, slot.data + block * kMmaRows * kSwizzleBytes, maps[map],
                corner, slot.full, /*streaming=*/tile.ownsWeights);
      }
    });
  }

private:
  int getRowsPerColumn() const {
    return plan.pairing == Pairing::Neighbours ? 2 : 1;
  }

  SmallVector<TensorMapAxis> getAxes() const {
    WeightStrides strides = plan.getWeightStrides();
    bool hasHalves = plan.arity == 2 && plan.gateLayout == GateLayout::Halves;
    SmallVector<TensorMapAxis> axes = {
        {plan.depth, strides.depth, kStepDepth},
        {plan.columns * getRowsPerColumn(), strides.column / getRowsPerColumn(),
         kMmaRows},
        {hasHalves ? 2 : 1, hasHalves ? strides.part : strides.group, 1},
        {plan.groups, strides.group, 1}};
    if (plan.transposed)
      std::swap(axes[0], axes[1]);
    return axes;
  }

  SmallVector<Ptr, 2> maps;
};

class WeightElementLoader : public ElementLoader {
public:
  WeightElementLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : ElementLoader(k, plan), weights(k.capture(gemm.weights)),
        upWeights(k.capture(gemm.upWeights)) {}

  void load(Tile tile, I32 depth, Slot slot) override {
    WeightStrides strides = plan.getWeightStrides();
    Ptr up = upWeights ? upWeights : weights + strides.part;
    copyRows(slot, slot.data, k.lane, plan.getTileWeightRows(), depth,
             [&](I32 row, I32 at) {
               I32 eight = row / kSwizzleRows;
               I32 column = tile.firstColumn +
                            eight / plan.arity * kSwizzleRows +
                            row % kSwizzleRows;
               Ptr part = select(eight % plan.arity == 0, weights, up);
               return part + widen(tile.group) * strides.group +
                      widen(min(column, plan.columns - 1)) * strides.column +
                      widen(at) * strides.depth;
             });
  }

private:
  Ptr weights, upWeights;
};

} // namespace

std::unique_ptr<Loader>
kernels::createWeightLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm) {
  if (plan.weightLoad == LoadKind::Elements)
    return std::make_unique<WeightElementLoader>(k, plan, gemm);
  if (plan.transposed || plan.pairing == Pairing::Blocks)
    return std::make_unique<BlockBoxLoader>(k, plan, gemm);
  return std::make_unique<TileBoxLoader>(k, plan, gemm.weights);
}
