//===- CPUTest.cpp - Tests of host code, run on the CPU -------------------===//

#include "Program.h"

using Values = std::vector<float>;
using Shape = std::vector<int64_t>;

TEST(CPUTest, ReturnsArgumentsAndRepeatedValues) {
  Program program(R"(
    func.func @f(%x: tensor<?xf32>)
        -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
      %y = arith.addf %x, %x : tensor<?xf32>
      return %y, %x, %y : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    })");
  ASSERT_TRUE(succeeds(program.run({Array({3})})));
  EXPECT_EQ(program.inputs[0].values, (Values{0, 1, 2}));
  EXPECT_EQ(program.outputs[0].values, (Values{0, 2, 4}));
  EXPECT_EQ(program.outputs[1].values, (Values{0, 1, 2}));
  EXPECT_EQ(program.outputs[2].values, (Values{0, 2, 4}));
  EXPECT_TRUE(program.workspace.empty());
  EXPECT_TRUE(succeeds(program.run({Array({0})})));
}

TEST(CPUTest, FunctionsMayCallEachOtherAndHaveNamesOfTheCLibrary) {
  Program program(R"(
    func.func @expf(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = math.exp %x : tensor<2xf32>
      return %y : tensor<2xf32>
    }
    func.func @moeCallCopy(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
      %y = call @expf(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %x, %y : tensor<2xf32>, tensor<2xf32>
    })");
  ASSERT_TRUE(succeeds(program.run({Array({2})}, 0)));
  EXPECT_FLOAT_EQ(program.outputs[0].values[1], std::exp(1.0F));
  ASSERT_TRUE(succeeds(program.run({Array({2})}, 1)));
  EXPECT_EQ(program.outputs[0].values, (Values{0, 1}));
  EXPECT_FLOAT_EQ(program.outputs[1].values[1], std::exp(1.0F));
}

TEST(CPUTest, ReshapesAroundAnOp) {
  Program program(R"(
    func.func @f(%slots: tensor<?x?x2x1xf32>, %weights: tensor<?x2xf32>)
        -> tensor<?x?xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %flat = tensor.collapse_shape %slots [[0, 1], [2], [3]]
          : tensor<?x?x2x1xf32> into tensor<?x2x1xf32>
      %y = moe.combine %flat, %weights
          : (tensor<?x2x1xf32>, tensor<?x2xf32>) -> tensor<?x1xf32>
      %batch = tensor.dim %slots, %c0 : tensor<?x?x2x1xf32>
      %length = tensor.dim %slots, %c1 : tensor<?x?x2x1xf32>
      %shape = tensor.from_elements %batch, %length : tensor<2xindex>
      %z = tensor.reshape %y(%shape)
          : (tensor<?x1xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      return %z : tensor<?x?xf32>
    })");
  ASSERT_TRUE(succeeds(program.run({Array({2, 2, 2, 1}), Array({4, 2}, 1)})));
  EXPECT_EQ(program.outputs[0].shape, (Shape{2, 2}));
  EXPECT_EQ(program.outputs[0].values, (Values{2, 18, 50, 98}));

  EXPECT_TRUE(
      fails(program.run({Array({2, 2, 2, 1}), Array({5, 2})}),
            "moe.combine: axis 0 of 'weights' must be 4 to match axis 0 "
            "of 'slots', but is 5"));
  EXPECT_TRUE(fails(MOE_STATUS_INVALID_ARGUMENT, "axis 0 of input 'weights'"));
}

TEST(CPUTest, ChecksUpstreamOps) {
  Program program(R"(
    func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>, %z: tensor<?xf32>)
        -> (tensor<2xf32>, tensor<?x?xf32>) {
      %c0 = arith.constant 0 : index
      %sum = arith.addf %x, %y : tensor<?xf32>
      %part = tensor.extract_slice %sum[2] [2] [1]
          : tensor<?xf32> to tensor<2xf32>
      %size = tensor.dim %x, %c0 : tensor<?xf32>
      %rows = tensor.dim %z, %c0 : tensor<?xf32>
      %columns = arith.divui %size, %rows : index
      %table = tensor.expand_shape %x [[0, 1]] output_shape [%rows, %columns]
          : tensor<?xf32> into tensor<?x?xf32>
      return %part, %table : tensor<2xf32>, tensor<?x?xf32>
    })");
  ASSERT_TRUE(succeeds(program.run({Array({6}), Array({6}), Array({2})})));
  EXPECT_EQ(program.outputs[0].values, (Values{4, 6}));
  EXPECT_EQ(program.outputs[1].shape, (Shape{2, 3}));

  EXPECT_TRUE(fails(program.run({Array({6}), Array({5}), Array({2})}),
                    "axis 0 of operand 1 must be 6"));
  EXPECT_TRUE(fails(program.run({Array({3}), Array({3}), Array({1})}),
                    "reaches index 3 of axis 0, whose size is 3"));
  EXPECT_TRUE(fails(program.run({Array({6}), Array({6}), Array({4})}),
                    "must be 4, the product of its parts, but is 6"));
  EXPECT_TRUE(fails(program.run({Array({6}), Array({6}), Array({0})}),
                    "a size is divided by 0"));
}

TEST(CPUTest, RefusesMoreSlotsThanFit31Bits) {
  Program program(R"(
    func.func @f(%logits: tensor<?x8xf32>) -> tensor<?x4xf32> {
      %weights, %ids = moe.topk_gating %logits k(4)
          : (tensor<?x8xf32>) -> (tensor<?x4xf32>, tensor<?x4xi32>)
      return %weights : tensor<?x4xf32>
    })");
  ASSERT_TRUE(succeeds(program.status));
  const MoeFunction *function = moeExecutableGetFunction(program.executable, 0);
  int64_t shape[] = {(1 << 29) - 1, 8};
  MoeTensor logits = {nullptr, shape,         nullptr,
                      2,       MOE_DTYPE_F32, MOE_DEVICE_CPU};
  size_t size = 0;
  EXPECT_TRUE(
      succeeds(moeFunctionGetWorkspaceSize(function, &logits, 1, &size)));
  ++shape[0];
  EXPECT_TRUE(fails(moeFunctionGetWorkspaceSize(function, &logits, 1, &size),
                    "at most 2147483647 slots, but has 2147483648"));
}

TEST(CPUTest, EachThreadHasItsOwnTemporaries) {
  // Reverses each row of the squares, by way of a temporary.
  Program program(R"(
    func.func @f(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
      %c0 = arith.constant 0 : index
      %c63 = arith.constant 63 : index
      %rows = tensor.dim %x, %c0 : tensor<?x64xf32>
      %empty = tensor.empty(%rows) : tensor<?x64xf32>
      %y = scf.forall (%i) in (%rows) shared_outs(%out = %empty)
          -> tensor<?x64xf32> {
        %row = tensor.extract_slice %x[%i, 0] [1, 64] [1, 1]
            : tensor<?x64xf32> to tensor<64xf32>
        %squares = arith.mulf %row, %row : tensor<64xf32>
        %reversed = tensor.generate {
        ^bb0(%j: index):
          %k = arith.subi %c63, %j : index
          %value = tensor.extract %squares[%k] : tensor<64xf32>
          tensor.yield %value : f32
        } : tensor<64xf32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %reversed into %out[%i, 0] [1, 64] [1, 1]
              : tensor<64xf32> into tensor<?x64xf32>
        }
      }
      return %y : tensor<?x64xf32>
    })");
  ASSERT_TRUE(succeeds(program.run({Array({5000, 64})})));
  Values expected = program.inputs[0].values;
  for (float &value : expected)
    value *= value;
  for (auto row = expected.begin(); row != expected.end(); row += 64)
    std::reverse(row, row + 64);
  EXPECT_TRUE(program.outputs[0].values == expected);
  EXPECT_EQ(program.workspace.size(),
            2U * 256 * moeGetNumThreads() + MOE_WORKSPACE_ALIGNMENT);
}
