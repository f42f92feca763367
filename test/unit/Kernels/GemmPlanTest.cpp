//===- GemmPlanTest.cpp - Tests of GEMM planning --------------------------===//

#include "moe/Kernels/GemmPlan.h"

#include "mlir/AsmParser/AsmParser.h"
#include "moe/Dialect/MoEDialect.h"

#include <gtest/gtest.h>

using namespace mlir::moe;
using namespace mlir::moe::kernels;
using llvm::cantFail;

static GemmShape getGateUp(int64_t experts, int64_t hidden, int64_t inner) {
  return {experts, inner, hidden, /*arity=*/2, /*gathers=*/true};
}

static GemmPlan getFirstPlan(const GemmShape &shape) {
  return cantFail(planGemms(shape)).front().plans.front();
}

static std::string getError(const GemmShape &shape, llvm::StringRef forced) {
  return toString(planGemms({shape, shape}, forced).takeError());
}

static void expectFitsHopper(const GemmPlan &plan) {
  const GemmTiling &tiling = plan.tiling;
  int staging =
      plan.getStagingTeams() * plan.stagingRows * plan.getStagingPitch() * 2;
  EXPECT_GE(tiling.stages, 4);
  EXPECT_LT(tiling.stages * plan.getStageBytes() + staging, 227 * 1024);
  EXPECT_EQ(tiling.rows % plan.boxRows, 0);
  EXPECT_LE(128 * (plan.producerRegisters +
                   tiling.consumers * plan.consumerRegisters),
            64 * 1024);
}

static void expectCoversAllRows(const GemmShape &first,
                                const GemmShape &second) {
  int64_t covered = 0;
  for (const GemmRegime &regime : cantFail(planGemms({first, second}))) {
    EXPECT_GT(regime.maxRows, covered);
    covered = regime.maxRows;
    ASSERT_EQ(regime.plans.size(), 2u);
    EXPECT_EQ(regime.plans[0].tiling.rows, regime.plans[1].tiling.rows);
    for (const GemmPlan &plan : regime.plans)
      expectFitsHopper(plan);
  }
  EXPECT_EQ(covered, INT64_MAX);
}

TEST(GemmPlan, EveryShapeGetsPlansThatFit) {
  for (int64_t experts : {1, 8, 512})
    for (int64_t hidden : {1, 75, 2880, 7168})
      for (int64_t inner : {1, 64, 768, 14336})
        for (GateLayout layout : {GateLayout::Halves, GateLayout::Interleaved,
                                  GateLayout::Separate})
          for (bool transposed : {false, true}) {
            GemmShape gateUp = getGateUp(experts, hidden, inner);
            GemmShape down = {experts, hidden, inner};
            gateUp.gateLayout = layout;
            gateUp.transposed = down.transposed = transposed;
            expectCoversAllRows(gateUp, down);
          }
}

TEST(GemmPlan, AmpereGetsPlansWithoutHoppersFeatures) {
  for (int64_t hidden : {75, 4096})
    for (GateLayout layout : {GateLayout::Halves, GateLayout::Separate})
      for (bool transposed : {false, true}) {
        GemmShape shape = getGateUp(8, hidden, 14336);
        shape.gateLayout = layout;
        shape.transposed = transposed;
        shape.architecture = cantFail(Architecture::lookup("sm_86"));
        for (const GemmRegime &regime : cantFail(planGemms(shape))) {
          const GemmPlan &plan = regime.plans.front();
          EXPECT_LT(plan.tiling.stages * plan.getStageBytes(), 99 * 1024);
          EXPECT_NE(plan.weightLoad, LoadKind::Boxes);
          EXPECT_NE(plan.inputLoad, LoadKind::Boxes);
          EXPECT_EQ(plan.consumerRegisters, 0);
        }
      }
}

TEST(GemmPlan, TilesGrowWithTheGroups) {
  int64_t lastArea = 0;
  for (const GemmRegime &regime :
       cantFail(planGemms(getGateUp(128, 2048, 768)))) {
    const GemmPlan &plan = regime.plans.front();
    int64_t area = int64_t(plan.tiling.rows) * plan.getTileWeightRows();
    EXPECT_GT(area, lastArea);
    lastArea = area;
  }
}

/// Plans a layer whose widths are Qwen3-30B's.
static llvm::SmallVector<GemmRegime, 4> planLayer(int64_t experts) {
  GemmShape down = {experts, 2048, 768};
  return cantFail(planGemms({getGateUp(experts, 2048, 768), down}));
}

TEST(GemmPlan, OnlyManyWeightsTakeTheLargerSecondTile) {
  EXPECT_EQ(planLayer(128)[1].plans[0].tiling.rows, 128);
  EXPECT_EQ(planLayer(16)[1].plans[0].tiling.rows, 64);
}

TEST(GemmPlan, TheSecondGemmStartsEarlyOnlyAfterLargeSharedTiles) {
  llvm::SmallVector<bool> early;
  for (const GemmRegime &regime : planLayer(128)) {
    EXPECT_FALSE(regime.plans[0].tiling.early);
    early.push_back(regime.plans[1].tiling.early);
  }
  // The last two take turns, and multicast.
  EXPECT_EQ(early, (llvm::SmallVector<bool>{false, true, false, false}));
}

TEST(GemmPlan, AlignedWeightsOfAnyLayoutUseTMA) {
  GemmShape shape = getGateUp(32, 2880, 2880);
  EXPECT_EQ(getFirstPlan(shape).pairing, Pairing::Halves);
  shape.gateLayout = GateLayout::Separate;
  EXPECT_EQ(getFirstPlan(shape).pairing, Pairing::Blocks);
  shape.gateLayout = GateLayout::Interleaved;
  shape.transposed = true;
  EXPECT_EQ(getFirstPlan(shape).pairing, Pairing::Neighbours);
  EXPECT_EQ(getFirstPlan(shape).weightLoad, LoadKind::Boxes);
  EXPECT_EQ(getFirstPlan(shape).inputLoad, LoadKind::Gather);
}

TEST(GemmPlan, OnlyTheUnalignedOperandLoadsSlowly) {
  GemmPlan oddColumns = getFirstPlan(getGateUp(8, 64, 43));
  EXPECT_EQ(oddColumns.weightLoad, LoadKind::Elements);
  EXPECT_EQ(oddColumns.inputLoad, LoadKind::Gather);
  EXPECT_EQ(getFirstPlan(getGateUp(8, 75, 64)).inputLoad, LoadKind::Elements);
}

TEST(GemmPlan, APrintedTilingReadsBack) {
  GemmTiling tiling = {96, 2, 2, true, false, 5};
  EXPECT_EQ(cantFail(GemmTiling::parse(tiling.str())).str(), tiling.str());
}

namespace {
class QuantizedPlan : public testing::Test {
protected:
  QuantizedPlan() { context.loadDialect<MoEDialect>(); }

  GemmShape quantize(GemmShape shape, llvm::StringRef weights,
                     llvm::StringRef input = {}) {
    shape.weightFormat = parse(weights);
    if (!input.empty() && shape.canTakeInput(parse(input)))
      shape.inputFormat = parse(input);
    return shape;
  }

private:
  FormatAttr parse(llvm::StringRef text) {
    return llvm::cast<FormatAttr>(
        mlir::parseAttribute(("#moe.format<" + text + ">").str(), &context));
  }

  mlir::MLIRContext context;
};
} // namespace

TEST_F(QuantizedPlan, EverySchemeGetsPlansThatFit) {
  std::pair<const char *, const char *> schemes[] = {
      {"fp8_block128", "fp8_group128"},
      {"fp8_block128, offset = [64, 64]", "fp8_group128"},
      {"fp8_channel", "fp8_token"},
      {"int8_channel", "int8_token"},
      {"int4_group128", "int8_group128"},
      {"mxfp4", ""},
      {"mxfp8", "mxfp8"}};
  for (auto [weights, input] : schemes)
    for (int64_t hidden : {74, 2880, 7168})
      for (int64_t inner : {2, 192, 2048})
        for (GateLayout layout : {GateLayout::Halves, GateLayout::Interleaved,
                                  GateLayout::Separate}) {
          GemmShape gateUp = getGateUp(32, hidden, inner);
          gateUp.gateLayout = layout;
          gateUp.resultBlock = 128;
          expectCoversAllRows(quantize(gateUp, weights, input),
                              quantize({32, hidden, inner}, weights, input));
        }
}

TEST_F(QuantizedPlan, OddWidthsAndShardsStayOnTheFastPath) {
  GemmShape shard = quantize({8, 2880, 192}, "fp8_block128, offset = [0, 64]",
                             "fp8_group128");
  EXPECT_TRUE(shard.promotes());
  EXPECT_EQ(getFirstPlan(shard).scaleDepth, 64);
  GemmShape gptOss = quantize(getGateUp(32, 2880, 2880), "mxfp4");
  EXPECT_TRUE(gptOss.decodes());
  EXPECT_EQ(getFirstPlan(gptOss).weightLoad, LoadKind::Boxes);
}

TEST_F(QuantizedPlan, OnlyBytesWithLongBlocksAreMultipliedAsTheyAre) {
  GemmShape shape = {8, 512, 512};
  EXPECT_TRUE(quantize(shape, "int8_channel", "int8_token").isDirect());
  EXPECT_TRUE(quantize(shape, "int4_channel", "int8_token").inputFormat);
  EXPECT_FALSE(quantize(shape, "mxfp8", "mxfp8").inputFormat);
  EXPECT_FALSE(quantize(shape, "int8_channel", "fp8_token").inputFormat);
}

TEST_F(QuantizedPlan, TheFirstDecodedTileServesWhileGroupsFitIt) {
  auto regimes =
      cantFail(planGemms(quantize(getGateUp(32, 2880, 2880), "mxfp4")));
  const GemmRegime *last = regimes.end() - 3;
  EXPECT_EQ(last[0].maxRows, 32 * 22);
  EXPECT_EQ(last[0].plans[0].getWidthStep(), 8);
  EXPECT_EQ(last[1].plans[0].getWidthStep(), 16);
}

TEST_F(QuantizedPlan, FewDecodedTilesNarrowToFillOneWave) {
  auto describe = [&](int64_t experts, int64_t k, int64_t hidden,
                      int64_t inner) {
    GemmShape gateUp = quantize(getGateUp(experts, hidden, inner), "mxfp4");
    gateUp.rowStep = k;
    GemmShape down = quantize({experts, hidden, inner}, "mxfp4");
    std::string text;
    llvm::raw_string_ostream os(text);
    for (const GemmRegime &regime : cantFail(planGemms({gateUp, down})))
      if (regime.plans[0].tiling.rows == 32)
        os << regime.maxRows << ':' << regime.plans[0].tiling.consumers << '/'
           << regime.plans[1].tiling.consumers << ' ';
    return text;
  };
  EXPECT_EQ(describe(16, 1, 5120, 1024), "1:1/1 3:1/2 4:1/3 8:2/3 352:3/3 ");
  // No row count lies below k.
  EXPECT_EQ(describe(128, 8, 2048, 768), "8:2/2 2816:3/3 ");
  EXPECT_EQ(describe(256, 8, 7168, 2048), "5632:3/3 ");
  // Here even all experts take one wave.
  EXPECT_EQ(describe(4, 2, 512, 512), "88:1/1 ");
}

TEST_F(QuantizedPlan, ATileThatHoldsABlockQuantizesIt) {
  GemmShape shape =
      quantize(getGateUp(128, 2048, 768), "fp8_block128", "fp8_group128");
  shape.resultBlock = 128;
  auto regimes = cantFail(planGemms(shape));
  EXPECT_FALSE(regimes.front().plans.front().convertsResult);
  EXPECT_TRUE(regimes.back().plans.front().convertsResult);
}

TEST(GemmPlan, AForcedTilingIsChecked) {
  GemmShape shape = getGateUp(8, 256, 128);
  EXPECT_EQ(getError(shape, "rows:x"),
            "expected an integer for 'rows', but got 'x'");
  EXPECT_EQ(getError(shape, "rows:40"),
            "expected 'rows' to be a multiple of 16, but got 40");
  EXPECT_EQ(getError(shape, "ping-pong:1"),
            "expected 2 'consumers' for 'ping-pong'");
  EXPECT_EQ(getError(shape, "rows:32/rows:64"),
            "expected the same 'rows' for all GEMMs of a layer");
  EXPECT_EQ(getError(shape, "rows:32/rows:32/rows:32"),
            "expected one tiling, or one for each of two GEMMs");
  EXPECT_EQ(getError(shape, "rows:256,stages:8"),
            "shared memory holds 5 stages of 40960 bytes, but 8 are needed");
  EXPECT_EQ(getError(shape, "rows:256,consumers:2,blocks:2"),
            "a consumer needs 288 registers, but has 232");
  EXPECT_EQ(getError(shape, "depth:96"),
            "expected 'depth' of 64, 128 or 256, but got 96");
}
