//===- MainLoop.cpp - Multiplying one tile --------------------------------===//
//
// Where both operands are read as they lie, a consumer keeps the tensor cores
// busy by itself. One that decodes or promotes waits for each step's wgmmas,
// and the other consumer's fill the gaps.
//
//===----------------------------------------------------------------------===//

#include "MainLoop.h"

#include "WeightDecoder.h"

using namespace mlir;
using namespace mlir::moe::kernels;

SmallVector<MmaTerm> MainLoop::getTerms(Stage stage, int block, int depth,
                                        int length) const {
  SmallVector<MmaOperand> decoded;
  if (plan.decodes())
    decoded = WeightDecoder(k, plan, operandType, *scales)
                  .decode(stage.weights, block, depth, length);
  bool transposed = plan.transposed && plan.weightLoad == LoadKind::Boxes;
  MmaOperand weights(stage.weights, transposed);

  SmallVector<MmaTerm> terms;
  for (int i = 0; i < length * plan.getInputBytes() / kMmaDepthBytes; ++i) {
    int byte = depth * plan.getInputBytes() + i * kMmaDepthBytes;
    int panel = byte / kSwizzleBytes * plan.tiling.rows * kSwizzleBytes;
    terms.push_back({block,
                     plan.decodes()
                         ? decoded[i]
                         : weights + (block * kMmaRows * kSwizzleBytes +
                                      (transposed ? byte * kMmaRows : byte)),
                     stage.input + (panel + byte % kSwizzleBytes)});
  }
  return terms;
}

Accumulator MainLoop::addDirectly(Stage stage, const Accumulator &sum) const {
  int length = kMmaDepthBytes / plan.getInputBytes();
  SmallVector<MmaTerm> terms;
  for (int depth = 0; depth < plan.stepDepth; depth += length)
    for (int block = 0; block < plan.tiling.blocks; ++block)
      terms.append(getTerms(stage, block, depth, length));
  return sum.multiplyAdd(terms);
}

Accumulator MainLoop::addDecoded(Stage stage, Accumulator sum) const {
  // Each piece is decoded while the one before it is multiplied.
  int length = plan.getPanelDepth();
  for (int depth = 0; depth < plan.stepDepth; depth += length)
    for (int block = 0; block < plan.tiling.blocks; ++block)
      sum = sum.multiplyAdd(getTerms(stage, block, depth, length));
  return sum.waitForAll();
}

Accumulator MainLoop::addPromoted(Stage stage, Accumulator sum) const {
  for (int depth = 0; depth < plan.stepDepth; depth += plan.scaleDepth) {
    for (int block = 0; block < plan.tiling.blocks; ++block) {
      auto getFactors = [&](int half, int step) -> Pair {
        F32 weight = scales->getOwn(block, half, depth).scale;
        if (!inputScales)
          return {weight, weight};
        Ptr own = inputScales + (stage.slot.index * plan.getStageScales() +
                                 placeScale(k.lane % 4 * 2));
        int first = depth / plan.scaleDepth * plan.tiling.rows + step / 2 * 16;
        SmallVector<F32> four = (own + first).loadFloats(4);
        return {four[step % 2 * 2] * weight, four[step % 2 * 2 + 1] * weight};
      };
      sum = sum.addScaled(getTerms(stage, block, depth, plan.scaleDepth),
                          getFactors);
    }
  }
  k.syncWarp(); // All lanes have read their scales.
  return sum;
}

Accumulator MainLoop::start(Tile tile, I32 part) {
  if (!plan.isDirect())
    scales.emplace(k, plan, *weightScales, tile);
  I32 ownWeights =
      part * (plan.getConsumerWeightRows() * plan.getWeightRowBytes());

  auto addStep = [&](I32 step, Accumulator sum) {
    if (scales)
      scales->beginStep(step);
    Slot slot = ring.wait();
    MmaOperand input(slot.data + plan.getWeightBytes());
    // Decoding is short of issue slots, and hides the latency of this.
    Stage stage = {slot, slot.data + ownWeights,
                   plan.decodes() ? input.makeUniform(k) : input};
    if (plan.isDirect()) {
      sum = addDirectly(stage, sum);
      sum.waitForPrevious();
      ring.release(/*age=*/1, step > 0);
    } else {
      sum = plan.promotes() ? addPromoted(stage, sum) : addDecoded(stage, sum);
      ring.release(/*age=*/0);
    }
    return sum;
  };

  Accumulator sum(k, operandType, plan.tiling.blocks, plan.tiling.rows,
                  plan.promotes());
  return sum.updateFirst(tile.rows, plan.getWidthStep(),
                         [&](const Accumulator &narrow) {
                           return k.loop(plan.getSteps(), narrow, addStep);
                         });
}

Product MainLoop::finish(const Accumulator &sum) {
  Product product = sum.finish();
  if (plan.isDirect())
    ring.release(/*age=*/0);
  return product;
}
