//===- CostModel.cpp - Choosing plans for GEMMs ---------------------------===//

#include "moe/Kernels/GemmPlan.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir::moe::kernels;
using namespace llvm;

static Expected<GemmRegime> forceRegime(ArrayRef<GemmShape> shapes,
                                        StringRef forced) {
  SmallVector<StringRef> texts;
  forced.split(texts, '/');
  GemmRegime regime{INT64_MAX};
  for (auto [i, shape] : enumerate(shapes)) {
    Expected<GemmTiling> tiling =
        GemmTiling::parse(texts[std::min(i, texts.size() - 1)]);
    if (!tiling)
      return tiling.takeError();
    if (i > 0 && tiling->rows != regime.plans.front().tiling.rows)
      return createStringError(
          "expected the same 'rows' for all GEMMs of a layer");
    Expected<GemmPlan> plan = GemmPlan::create(shape, *tiling);
    if (!plan)
      return plan.takeError();
    regime.plans.push_back(*plan);
  }
  return regime;
}

Expected<SmallVector<GemmRegime, 4>>
mlir::moe::kernels::planGemms(ArrayRef<GemmShape> shapes, StringRef forced) {
  SmallVector<GemmRegime, 4> regimes;
  if (!forced.empty()) {
    Expected<GemmRegime> regime = forceRegime(shapes, forced);
    if (!regime)
      return regime.takeError();
    regimes.push_back(*regime);
    return regimes;
  }
  for (auto [rows, text] :
       {std::pair(40, GemmPlan::getMinBlocks(shapes.front()) == 2
                          ? "rows:64,blocks:2/rows:64"
                          : "rows:64"),
        std::pair(176, "rows:192,consumers:2,blocks:2,ping-pong:1"),
        std::pair(1 << 30, "rows:176,consumers:2,blocks:2")}) {
    regimes.push_back(cantFail(forceRegime(shapes, text)));
    regimes.back().maxRows = rows * shapes.front().groups;
  }
  return regimes;
}
