//===- InputLoaders.cpp - Loading a GEMM's token rows ---------------------===//

#include "Loaders.h"
#include "moe/Kernels/Emitter/Warp.h"

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

/// All of the producer but the weights' warp.
constexpr int kInputWarps = kWarpsPerGroup - 1;

namespace {

/// The last box of a tile may reach into the next group. That is harmless, as
/// a row only affects its own results, and those are not stored.
class InputBoxLoader : public Loader {
public:
  InputBoxLoader(Kernel &k, const GemmPlan &plan, Buffer input)
      : Loader(k, plan),
        map(captureTensorMap(input, {{plan.depth, 1, GemmPlan::kStepDepth},
                                     {k.getHost().getRowCount(input),
                                      plan.depth, plan.boxRows}})) {}

  void load(Tile tile, I32 depth, Slot slot) override {
    I32 rows = ceilDiv(tile.rows, plan.boxRows) * plan.boxRows;
    k.when(electLane(k), [&] {
      slot.full.arriveExpecting(rows * kSwizzleBytes);
      k.loop(0, rows, plan.boxRows, [&](I32 row) {
        copyBox(k, slot.data + plan.getWeightBytes() + row * kSwizzleBytes, map,
                {depth, tile.firstRow + row}, slot.full);
      });
    });
  }

private:
  Ptr map;
};

/// Hopper's TMA cannot gather, so eight threads copy each row.
class GatherLoader : public Loader {
public:
  GatherLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : Loader(k, plan), input(k.capture(gemm.input)),
        sourceRows(k.capture(gemm.sourceRows)),
        ownRow((k.thread - kWarpSize) / kThreadsPerRow),
        ownVector(k.thread % kThreadsPerRow) {}

  int getWarpCount() const override { return kInputWarps; }
  int getArrivals() const override { return kInputWarps * kWarpSize; }

  void beginTile(Tile tile) override {
    for (int pass = 0; pass < plan.tiling.rows; pass += kRowsPerPass) {
      I32 row = tile.firstRow + min(ownRow + pass, tile.rows - 1);
      starts.push_back((sourceRows + row).loadInt() *
                       (plan.depth / kVectorLength));
    }
  }

  void load(Tile tile, I32 depth, Slot slot) override {
    Ptr source = input + ownVector * kVectorLength;
    Pred inside = plan.depth % GemmPlan::kStepDepth
                      ? depth + ownVector * kVectorLength < plan.depth
                      : true;
    for (size_t i = 0; i < starts.size(); ++i) {
      // Spelled so that passes with the same swizzle share their address.
      int pass = i * kRowsPerPass, phase = pass % kSwizzleRows;
      Ptr destination =
          slot.data + swizzle(ownRow + phase, ownVector * kVectorBytes) +
          (plan.getWeightBytes() + (pass - phase) * kSwizzleBytes);
      I64 vector = widen(starts[i] + depth / kVectorLength);
      k.when(pass < tile.rows - ownRow, [&] {
        copyAsync(k, destination, source + vector * kVectorLength, inside);
      });
    }
    slot.full.arriveAfterCopies();
  }

  void finish() override { waitForAsyncCopies(k); }

private:
  static constexpr int kVectorLength = GemmPlan::kVectorLength;
  static constexpr int kThreadsPerRow = kSwizzleBytes / kVectorBytes;
  static constexpr int kRowsPerPass = kInputWarps * kWarpSize / kThreadsPerRow;

  Ptr input, sourceRows;
  I32 ownRow, ownVector;
  /// Where the thread's row of each pass starts. Counted in vectors, that takes
  /// one register and still reaches 64 GiB.
  SmallVector<I32> starts;
};

class InputElementLoader : public ElementLoader {
public:
  InputElementLoader(Kernel &k, const GemmPlan &plan, const Gemm &gemm)
      : ElementLoader(k, plan), input(k.capture(gemm.input)),
        sourceRows(k.capture(gemm.sourceRows)) {}

  int getWarpCount() const override { return kInputWarps; }

  void load(Tile tile, I32 depth, Slot slot) override {
    copyRows(slot, slot.data + plan.getWeightBytes(), k.thread - kWarpSize,
             tile.rows, depth, [&](I32 row, I32 at) {
               row = tile.firstRow + row;
               return input +
                      widen(sourceRows ? (sourceRows + row).loadInt() : row) *
                          plan.depth +
                      at;
             });
  }

private:
  Ptr input, sourceRows;
};

} // namespace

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
