//===- Loaders.cpp - Bringing operands to shared memory -------------------===//

#include "Loaders.h"

using namespace mlir;
using namespace mlir::moe::kernels;

Loader::~Loader() = default;

Ptr Loader::captureTensorMap(Buffer buffer, ArrayRef<TensorMapAxis> axes) {
  Ptr map = k.capture(k.getHost().encodeTensorMap(buffer, axes));
  k.when(k.thread == 0, [&] { prefetchTensorMap(k, map); });
  return map;
}

void ElementLoader::copyRows(Slot slot, Ptr destination, I32 thread, I32 rows,
                             I32 depth, function_ref<Ptr(I32, I32)> locate) {
  constexpr int kVectorsPerRow = kSwizzleBytes / kVectorBytes;
  k.loop(thread, rows * kVectorsPerRow, getArrivals(), [&](I32 vector) {
    I32 row = vector / kVectorsPerRow;
    I32 first = depth + vector % kVectorsPerRow * GemmPlan::kVectorLength;
    SmallVector<F32> values;
    Type type;
    for (int i = 0; i < GemmPlan::kVectorLength; ++i) {
      Ptr source = locate(row, min(first + i, plan.depth - 1));
      values.push_back(select(first + i < plan.depth, source.loadFloat(), 0));
      type = source.getElementType();
    }
    I32 offset = swizzle(row, vector % kVectorsPerRow * kVectorBytes);
    (destination + offset).as(type).storeFloats(values);
  });
  fenceAsyncProxy(k);
  slot.full.arrive();
}
