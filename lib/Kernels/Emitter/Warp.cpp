//===- Warp.cpp - Collectives of warps and blocks -------------------------===//

#include "moe/Kernels/Emitter/Warp.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::moe::kernels {

static I32 shuffle(Kernel &k, NVVM::ShflKind kind, I32 value, I32 operand) {
  int lastLane = kind == NVVM::ShflKind::up ? 0 : kWarpSize - 1;
  Value operands[] = {I32(kAllLanes).materialize(k), value.materialize(k),
                      operand.materialize(k), I32(lastLane).materialize(k)};
  return {k, NVVM::ShflOp::create(k, k.getI32Type(), operands[0], operands[1],
                                  operands[2], operands[3], kind, UnitAttr())};
}

template <typename T>
static T combine(Reduction kind, T lhs, T rhs) {
  if (kind == Reduction::Sum)
    return lhs + rhs;
  return kind == Reduction::Min ? min(lhs, rhs) : max(lhs, rhs);
}

I32 readLane(Kernel &k, I32 value, I32 source) {
  return shuffle(k, NVVM::ShflKind::idx, value, source);
}

I32 reduceWarp(Kernel &k, Reduction kind, I32 value) {
  NVVM::ReduxKind redux = kind == Reduction::Sum   ? NVVM::ReduxKind::ADD
                          : kind == Reduction::Min ? NVVM::ReduxKind::MIN
                                                   : NVVM::ReduxKind::MAX;
  Value lanes = I32(kAllLanes).materialize(k);
  return {k, NVVM::ReduxOp::create(k, k.getI32Type(), value.materialize(k),
                                   redux, lanes)};
}

F32 reduceWarp(Kernel &k, Reduction kind, F32 value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    I32 other = shuffle(k, NVVM::ShflKind::bfly, toBits(value), distance);
    value = combine(kind, value, fromBits(other));
  }
  return value;
}

I32 matchLanes(Kernel &k, I32 value) {
  Value lanes = I32(kAllLanes).materialize(k);
  return {k, NVVM::MatchSyncOp::create(k, k.getI32Type(), lanes,
                                       value.materialize(k),
                                       NVVM::MatchSyncKind::any)};
}

I32 countOnes(Kernel &k, I32 mask) {
  return {k, LLVM::CtPopOp::create(k, mask.materialize(k))};
}

Pred electLane(Kernel &k) {
  return {k,
          NVVM::ElectSyncOp::create(k, k.getI1Type(), /*membermask=*/Value())};
}

Scan scanBlock(Kernel &k, Reduction kind, I32 value) {
  auto readLower = [&](int distance) {
    I32 lower = shuffle(k, NVVM::ShflKind::up, value, distance);
    return select(k.lane >= distance, lower, 0);
  };
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    value = combine(kind, value, readLower(distance));

  int warps = k.getThreadCount() / kWarpSize;
  Ptr totals = k.allocateShared(k.getI32Type(), warps);
  k.when(k.lane == kWarpSize - 1, [&] { (totals + k.warp).storeInt(value); });
  k.sync();
  I32 ofWarp = (totals + min(k.lane, warps - 1)).loadInt();
  auto reduceWarpsBelow = [&](I32 end) {
    return reduceWarp(k, kind, select(k.lane < end, ofWarp, 0));
  };
  I32 lowerWarps = reduceWarpsBelow(k.warp);
  return {combine(kind, lowerWarps, readLower(1)), reduceWarpsBelow(warps)};
}

} // namespace mlir::moe::kernels
