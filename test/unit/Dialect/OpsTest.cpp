//===- OpsTest.cpp - Builders and run-time checks of the moe ops ----------===//

#include "moe/Dialect/MoEOps.h"
#include "moe/Dialect/ShapeSignature.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::moe;

namespace {

using Strings = std::vector<std::string>;

class OpsTest : public testing::Test {
protected:
  OpsTest() {
    context.loadDialect<MoEDialect>();
    builder.setInsertionPointToEnd(&block);
  }

  Type type(StringRef contents) {
    return parseType(("tensor<" + contents + ">").str(), &context);
  }
  Value tensor(StringRef contents) {
    return block.addArgument(type(contents), loc);
  }

  /// An activation that yields the last of its arguments.
  Region &activation(unsigned arity) {
    OpBuilder::InsertionGuard guard(builder);
    Block *body = builder.createBlock(&region);
    for (unsigned i = 0; i < arity; ++i)
      body->addArgument(builder.getF32Type(), loc);
    YieldOp::create(builder, loc, body->getArguments().back());
    return region;
  }

  static Strings getChecks(Operation *op) {
    Strings checks;
    for (const SizeCheck &check : ShapeSignature(op).getRuntimeChecks()) {
      std::string text = check.axis.str() + " = " + std::to_string(check.scale);
      for (const Axis &factor : check.factors)
        text += " * " + factor.str();
      checks.push_back(text);
    }
    return checks;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OpBuilder builder{&context};
  Location loc = builder.getUnknownLoc();
  Block block;
  Region region;
};

TEST_F(OpsTest, RoutingBuildersInferTypes) {
  auto gating = TopKGatingOp::create(builder, loc, tensor("3x5x8xbf16"), 2);
  EXPECT_EQ(gating.getWeights().getType(), type("3x5x2xf32"));
  EXPECT_EQ(gating.getIds().getType(), type("3x5x2xi32"));

  auto permute =
      PermuteOp::create(builder, loc, tensor("?x5x4xf16"), gating.getIds(), 8);
  EXPECT_EQ(permute.getRows().getType(), type("30x4xf16"));
  EXPECT_EQ(permute.getOffsets().getType(), type("8xi32"));

  Value slots = UnpermuteOp::create(builder, loc, permute.getRows(),
                                    permute.getPositions());
  EXPECT_EQ(slots.getType(), type("3x5x2x4xf16"));
  Value sum = CombineOp::create(builder, loc, slots, gating.getWeights());
  EXPECT_EQ(sum.getType(), type("3x5x4xf16"));
}

TEST_F(OpsTest, ExpertBuildersInferTypes) {
  Value x = tensor("?x8xf16"), wGateUp = tensor("4x6x8xf16");
  Value gateUp =
      GroupedGemmOp::create(builder, loc, x, wGateUp, tensor("4xi32"));
  EXPECT_EQ(gateUp.getType(), type("?x6xf16"));
  auto inner = ActivationOp::create(builder, loc, gateUp, activation(2));
  EXPECT_EQ(inner.getType(), type("?x3xf16"));

  auto fused = DispatchFFNCombineOp::create(
      builder, loc, x, tensor("?x2xi32"), /*weights=*/Value(), wGateUp,
      tensor("4x5x3xf16"), /*bGateUp=*/Value(), tensor("4x5xf32"),
      inner.getBody());
  EXPECT_EQ(fused.getType(), type("?x2x5xf16"));
  EXPECT_EQ(fused.getArity(), 2U);
  EXPECT_TRUE(succeeded(verify(fused)));
}

TEST_F(OpsTest, StaticShapesNeedNoChecks) {
  auto op =
      PermuteOp::create(builder, loc, tensor("5x8xf16"), tensor("5x2xi32"), 4);
  EXPECT_EQ(getChecks(op), Strings());
}

TEST_F(OpsTest, ChecksEachTokenAxis) {
  auto op = CombineOp::create(builder, loc, tensor("?x?x2x8xf16"),
                              tensor("?x?x2xf32"));
  EXPECT_EQ(getChecks(op),
            Strings({"axis 0 of 'weights' = 1 * axis 0 of 'slots'",
                     "axis 1 of 'weights' = 1 * axis 1 of 'slots'"}));
}

TEST_F(OpsTest, ChecksResultThatClaimsMore) {
  auto op = PermuteOp::create(builder, loc, type("10x8xf16"), type("4xi32"),
                              type("?x2xi32"), tensor("?x8xf16"),
                              tensor("?x2xi32"), /*expert_map=*/Value(),
                              /*weights=*/Value(), 4, /*capacity=*/nullptr);
  EXPECT_EQ(
      getChecks(op),
      Strings({"axis 0 of 'ids' = 1 * axis 0 of 'input'",
               "axis 0 of 'rows' = 1 * axis 0 of 'input' * axis 1 of 'ids'"}));
}

TEST_F(OpsTest, ChecksGateAndUpAgainstInnerWidth) {
  auto op = DispatchFFNCombineOp::create(
      builder, loc, tensor("5x8xf16"), tensor("5x2xi32"), /*weights=*/Value(),
      tensor("4x?x8xf16"), tensor("4x8x?xf16"), /*bGateUp=*/Value(),
      /*bDown=*/Value(), activation(2));
  EXPECT_EQ(getChecks(op),
            Strings({"axis 1 of 'w_gate_up' = 2 * axis 2 of 'w_down'"}));
}

} // namespace
