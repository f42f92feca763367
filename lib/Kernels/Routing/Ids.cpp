//===- Ids.cpp - Kernels that rewrite each id by itself -------------------===//

#include "moe/Kernels/Routing.h"

namespace mlir::moe::kernels {

/// Launches a thread for each of `ids`.
static void launchForEachId(Host &host, StringRef name, Buffer ids,
                            function_ref<void(Kernel &, I64 index)> body) {
  constexpr int kThreads = 256;
  I64 count = host.getElementCount(ids);
  Kernel k(host, name, kThreads);
  k.releaseNextKernel();
  k.waitForPreviousKernel();
  I64 index = widen(k.block) * kThreads + widen(k.thread);
  k.when(index < k.capture(count), [&] { body(k, index); });
  k.launch(ceilDiv(count, kThreads));
}

void launchExpertMapping(Host &host, Buffer ids, Buffer expertMap,
                         Buffer result) {
  launchForEachId(host, "moe_map_experts", ids, [&](Kernel &k, I64 index) {
    I32 id = (k.capture(ids) + index).loadInt();
    Ptr mapped = k.capture(result) + index;
    k.when(
        inRange(id, getRowLength(expertMap)),
        [&] { mapped.storeVector((k.capture(expertMap) + id).loadVector(1)); },
        [&] { mapped.storeInt(-1); });
  });
}

void launchRoutingPack(Host &host, Buffer ids, Buffer weights, Buffer result) {
  launchForEachId(host, "moe_pack_routing", ids, [&](Kernel &k, I64 index) {
    // The low word, as a wide id must not saturate.
    I32 id = (k.capture(ids) + index).as(k.getI32Type()).loadInt();
    F32 weight = (k.capture(weights) + index).loadFloat();
    (k.capture(result) + index)
        .storeInt(id << 16 | packPair(k.getBF16Type(), weight, 0));
  });
}

} // namespace mlir::moe::kernels
