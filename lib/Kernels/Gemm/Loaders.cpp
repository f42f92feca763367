//===- Loaders.cpp - Bringing operands to shared memory -------------------===//

#include "Loaders.h"

#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

constexpr int kStepDepth = GemmPlan::kStepDepth;
constexpr int kVectorLength = kVectorBytes / GemmPlan::kElementBytes;
constexpr int kVectorsPerRow = kStepDepth / kVectorLength;
constexpr int kInputThreads = kWarpGroupSize - kWarpSize;

Loader::~Loader() = default;

static Ptr captureTensorMap(Kernel &k, Buffer buffer,
                            ArrayRef<TensorMapAxis> axes) {
  Ptr map = k.capture(k.getHost().encodeTensorMap(buffer, axes));
  k.when(k.thread == 0, [&] { prefetchTensorMap(k, map); });
  return map;
}

namespace {

class LoaderBase : public Loader {
protected:
  LoaderBase(Kernel &k, const GemmPlan &plan) : k(k), plan(plan) {}

  Kernel &k;
  const GemmPlan &plan;
};

//===----------------------------------------------------------------------===//
// TMA
//===----------------------------------------------------------------------===//

class WeightBoxLoader : public LoaderBase {
public:
  WeightBoxLoader(Kernel &k, const GemmPlan &plan, Buffer weights)
      : LoaderBase(k, plan), map(captureTensorMap(k, weights, getAxes())) {}

  int getArrivals() const override { return 1; }

  void run(TileSchedule &tiles, Ring &ring) override {
    k.when(electLane(k), [&] {
      tiles.forEach([&](Tile tile) {
        k.loop(plan.getSteps(), [&](I32 step) {
          Slot slot = ring.acquire();
          slot.full.arriveExpecting(plan.getWeightBytes());
          copyBox(k, slot.data, map, getCoordinates(tile, step), slot.full,
                  /*streaming=*/tile.ownsWeights);
        });
      });
    });
  }

private:
  SmallVector<TensorMapAxis> getAxes() const {
    int64_t depth = plan.depth, part = plan.columns * depth;
    TensorMapAxis inner = {depth, 1, kStepDepth};
    TensorMapAxis groups = {plan.groups, plan.arity * part, 1};
    if (plan.arity == 1)
      return {inner, {plan.columns, depth, plan.getTileColumns()}, groups};
    return {inner,
            {kSwizzleRows, depth, kSwizzleRows},
            {plan.arity, part, plan.arity},
            {plan.columns / kSwizzleRows, kSwizzleRows * depth,
             plan.getTileColumns() / kSwizzleRows},
            groups};
  }

  SmallVector<I32> getCoordinates(Tile tile, I32 step) const {
    if (plan.arity == 1)
      return {step * kStepDepth, tile.firstColumn, tile.group};
    return {step * kStepDepth, 0, 0, tile.firstColumn / kSwizzleRows,
            tile.group};
  }

  Ptr map;
};

/// The last box of a tile may reach into the next group. That is harmless, as
/// a row only affects its own results, and those are not stored.
class InputBoxLoader : public LoaderBase {
public:
  InputBoxLoader(Kernel &k, const GemmPlan &plan, Buffer input)
      : LoaderBase(k, plan),
        map(captureTensorMap(
            k, input,
            {{plan.depth, 1, kStepDepth},
             {k.getHost().getRowCount(input), plan.depth, plan.boxRows}})) {}

  int getArrivals() const override { return 1; }

  void run(TileSchedule &tiles, Ring &ring) override {
    k.when(k.warp == 1, [&] {
      k.when(electLane(k),
             [&] { tiles.forEach([&](Tile tile) { loadTile(tile, ring); }); });
    });
  }

private:
  void loadTile(Tile tile, Ring &ring) {
    I32 rows = ceilDiv(tile.rows, plan.boxRows) * plan.boxRows;
    k.loop(plan.getSteps(), [&](I32 step) {
      Slot slot = ring.acquire();
      slot.full.arriveExpecting(rows * kSwizzleBytes);
      k.loop(0, rows, plan.boxRows, [&](I32 row) {
        copyBox(k, slot.data + plan.getWeightBytes() + row * kSwizzleBytes, map,
                {step * kStepDepth, tile.firstRow + row}, slot.full);
      });
    });
  }

  Ptr map;
};

//===----------------------------------------------------------------------===//
// Gather
//===----------------------------------------------------------------------===//

/// Hopper's TMA cannot gather, so eight threads copy each row.
class GatherLoader : public LoaderBase {
public:
  GatherLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : LoaderBase(k, plan), input(k.capture(gemm.input)),
        sourceRows(k.capture(gemm.sourceRows)) {}

  int getArrivals() const override { return kInputThreads; }

  void run(TileSchedule &tiles, Ring &ring) override {
    tiles.forEach([&](Tile tile) { loadTile(tile, ring); });
    waitForAsyncCopies(k);
  }

private:
  void loadTile(Tile tile, Ring &ring) {
    constexpr int kRowsPerPass = kInputThreads / kVectorsPerRow;
    I32 ownRow = (k.thread - kWarpSize) / kVectorsPerRow;
    I32 ownVector = k.thread % kVectorsPerRow;
    int64_t vectorsPerSource = plan.depth / kVectorLength;

    // Counted in vectors, a start takes one register and still reaches 64 GiB.
    SmallVector<I32> starts;
    for (int pass = 0; pass < plan.tiling.rows; pass += kRowsPerPass) {
      I32 row = tile.firstRow + min(ownRow + pass, tile.rows - 1);
      starts.push_back((sourceRows + row).loadInt() * vectorsPerSource);
    }

    Ptr source = input + ownVector * kVectorLength;
    I32 rowsLeft = tile.rows - ownRow;
    k.loop(plan.getSteps(), [&](I32 step) {
      I32 vector = step * kVectorsPerRow;
      Pred inside = plan.depth % kStepDepth
                        ? vector + ownVector < vectorsPerSource
                        : true;
      Slot slot = ring.acquire();
      for (size_t i = 0; i < starts.size(); ++i) {
        // Spelled so that passes with the same swizzle share their address.
        int pass = i * kRowsPerPass, phase = pass % kSwizzleRows;
        Ptr destination =
            slot.data + swizzle(ownRow + phase, ownVector * kVectorBytes) +
            (plan.getWeightBytes() + (pass - phase) * kSwizzleBytes);
        k.when(pass < rowsLeft, [&] {
          copyAsync(k, destination,
                    source + widen(starts[i] + vector) * kVectorLength, inside);
        });
      }
      slot.full.arriveAfterCopies();
    });
  }

  Ptr input, sourceRows;
};

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

/// Loads an operand whose rows are not aligned, with plain loads and stores.
class ElementLoader : public LoaderBase {
public:
  int getArrivals() const override { return threadCount; }

  void run(TileSchedule &tiles, Ring &ring) override {
    tiles.forEach([&](Tile tile) {
      k.loop(plan.getSteps(), [&](I32 step) {
        Slot slot = ring.acquire();
        I32 vectors = getRowCount(tile) * kVectorsPerRow;
        k.loop(k.thread - firstThread, vectors, threadCount, [&](I32 vector) {
          I32 row = vector / kVectorsPerRow;
          I32 column = vector % kVectorsPerRow * kVectorLength;
          Ptr destination = slot.data + slotOffset +
                            swizzle(row, column * GemmPlan::kElementBytes);
          copyVector(destination, getSourceRow(tile, row),
                     step * kStepDepth + column);
        });
        fenceAsyncProxy(k);
        slot.full.arrive();
      });
    });
  }

protected:
  ElementLoader(Kernel &k, const GemmPlan &plan, Buffer operand,
                int firstThread, int threadCount, int slotOffset)
      : LoaderBase(k, plan), operand(k.capture(operand)),
        firstThread(firstThread), threadCount(threadCount),
        slotOffset(slotOffset) {}

  virtual I32 getRowCount(Tile tile) const = 0;
  virtual I64 getSourceRow(Tile tile, I32 row) const = 0;

private:
  void copyVector(Ptr destination, I64 sourceRow, I32 firstColumn) {
    Ptr source = operand + sourceRow * plan.depth;
    SmallVector<F32> values;
    for (int i = 0; i < kVectorLength; ++i) {
      I32 column = firstColumn + i;
      F32 value = (source + min(column, plan.depth - 1)).loadFloat();
      values.push_back(select(column < plan.depth, value, 0));
    }
    destination.as(operand.getElementType()).storeFloats(values);
  }

  Ptr operand;
  int firstThread, threadCount, slotOffset;
};

class WeightElementLoader : public ElementLoader {
public:
  WeightElementLoader(Kernel &k, const GemmPlan &plan, Buffer weights)
      : ElementLoader(k, plan, weights, /*firstThread=*/0, kWarpSize,
                      /*slotOffset=*/0) {}

private:
  I32 getRowCount(Tile) const override { return plan.getTileWeightRows(); }

  I64 getSourceRow(Tile tile, I32 row) const override {
    I32 eight = row / kSwizzleRows;
    I32 column = tile.firstColumn + eight / plan.arity * kSwizzleRows +
                 row % kSwizzleRows;
    I32 part = tile.group * plan.arity + eight % plan.arity;
    return widen(part) * plan.columns + widen(min(column, plan.columns - 1));
  }
};

class InputElementLoader : public ElementLoader {
public:
  InputElementLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : ElementLoader(k, plan, gemm.input, /*firstThread=*/kWarpSize,
                      kInputThreads,
                      /*slotOffset=*/plan.getWeightBytes()),
        sourceRows(k.capture(gemm.sourceRows)) {}

private:
  I32 getRowCount(Tile tile) const override { return tile.rows; }

  I64 getSourceRow(Tile tile, I32 row) const override {
    row = tile.firstRow + row;
    return widen(sourceRows ? (sourceRows + row).loadInt() : row);
  }

  Ptr sourceRows;
};

} // namespace

std::unique_ptr<Loader>
kernels::createWeightLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm) {
  if (plan.weightLoad == LoadKind::Boxes)
    return std::make_unique<WeightBoxLoader>(k, plan, gemm.weights);
  return std::make_unique<WeightElementLoader>(k, plan, gemm.weights);
}

std::unique_ptr<Loader>
kernels::createInputLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm) {
  switch (plan.inputLoad) {
  case LoadKind::Boxes:
    return std::make_unique<InputBoxLoader>(k, plan, gemm.input);
  case LoadKind::Gather:
    return std::make_unique<GatherLoader>(k, plan, gemm);
  case LoadKind::Elements:
    return std::make_unique<InputElementLoader>(k, plan, gemm);
  }
  llvm_unreachable("unknown kind of load");
}
