//===- GPUTest.cpp - Tests of host code, run on the mock driver -----------===//

#include "CallWithoutData.h"
#include "MockDriver.h"
#include "moe/Runtime/Kernels.h"

namespace {
class GPUTest : public testing::Test {
protected:
  GPUTest() { mock::takeLog(); }
  ~GPUTest() override { moeUnloadReleasedKernels(); }
};
} // namespace

static const char launchesPath[] = "test/Compiler/Inputs/launches.mlir";

TEST_F(GPUTest, LaunchesWithTheRightArguments) {
  Program program(readSource(launchesPath), "sm_90a", "trust-kernels=true");
  program.device = 1;
  ASSERT_TRUE(succeeds(program.run({Array({6, 32})})));
  EXPECT_EQ(program.outputs[1].values, program.inputs[0].values);
  EXPECT_EQ(program.workspace.size(), 768U + MOE_WORKSPACE_ALIGNMENT);

  std::vector<mock::Launch> launches = mock::takeLog().launches;
  ASSERT_EQ(launches.size(), 2U);
  const mock::Launch &copy = launches[0];
  char *temporary = copy.getArgument<char *>(1);
  EXPECT_EQ(copy.kernel, "copy");
  EXPECT_EQ(copy.grid, (mock::Dim3{6, 1, 1}));
  EXPECT_EQ(copy.cluster, mock::Dim3());
  EXPECT_FALSE(copy.overlap);
  EXPECT_EQ(copy.getArgument<float *>(0), program.inputs[0].values.data());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(temporary) % 256, 0U);
  EXPECT_GE(temporary, program.workspace.data());
  EXPECT_LT(temporary, program.workspace.data() + 256);
  EXPECT_EQ(copy.getArgument<int64_t>(2), 6 * 32);

  const mock::Launch &fill = launches[1];
  auto map = fill.getArgument<mock::TensorMap>(0);
  EXPECT_EQ(fill.device, 1);
  EXPECT_EQ(fill.grid, (mock::Dim3{114, 1, 1}));
  EXPECT_EQ(fill.block, (mock::Dim3{128, 1, 1}));
  EXPECT_EQ(fill.cluster, (mock::Dim3{2, 1, 1}));
  EXPECT_EQ(fill.sharedMemorySize, 200000U);
  EXPECT_TRUE(fill.overlap);
  EXPECT_EQ(map.base, temporary);
  EXPECT_EQ(map.elementSize, 4U);
  EXPECT_EQ(map.sizes, (std::array<uint64_t, 5>{32, 6}));
  EXPECT_EQ(map.strides, (std::array<uint64_t, 4>{128}));
  EXPECT_EQ(map.box, (std::array<uint32_t, 5>{32, 8}));
  EXPECT_EQ(fill.getArgument<float *>(1), program.outputs[0].values.data());
  EXPECT_EQ(fill.getArgument<float>(2), 1.5F);
}

TEST_F(GPUTest, LoadsModulesOnFirstUseAndReleasesThemWithTheExecutable) {
  {
    Program program(readSource(launchesPath), "sm_90a", "trust-kernels=true");
    for (auto [rows, numLoads] : {std::pair(0, 0), {2, 1}, {3, 0}, {9, 1}}) {
      ASSERT_TRUE(succeeds(program.run({Array({rows, 32})})));
      EXPECT_EQ(mock::takeLog().numLoads, numLoads) << rows;
    }
    ASSERT_EQ(moeExecutableGetNumKernels(program.executable), 2);
    EXPECT_STREQ(moeExecutableGetKernelName(program.executable, 1), "fill");
    EXPECT_EQ(moeExecutableGetKernelName(program.executable, 2), nullptr);
  }
  EXPECT_EQ(mock::takeLog().numUnloads, 0);
  ASSERT_TRUE(succeeds(moeUnloadReleasedKernels()));
  EXPECT_EQ(mock::takeLog().numUnloads, 2);
}

TEST_F(GPUTest, NoRunLoadsAnythingAfterAnExplicitLoad) {
  Program program(readSource(launchesPath), "sm_90a", "trust-kernels=true");
  ASSERT_TRUE(succeeds(
      moeFunctionLoad(moeExecutableGetFunction(program.executable, 0), 0)));
  EXPECT_EQ(mock::takeLog().numLoads, 2);
  ASSERT_TRUE(succeeds(program.run({Array({9, 32})})));
  EXPECT_EQ(mock::takeLog().numLoads, 0);
}

TEST_F(GPUTest, CopiesContiguousSlices) {
  Program program(R"(
    func.func @f(%x: tensor<?x2xf32>) -> tensor<4xf32> {
      %rows = tensor.extract_slice %x[1, 0] [2, 2] [1, 1]
          : tensor<?x2xf32> to tensor<2x2xf32>
      %flat = tensor.collapse_shape %rows [[0, 1]]
          : tensor<2x2xf32> into tensor<4xf32>
      return %flat : tensor<4xf32>
    })",
                  "sm_90a");
  ASSERT_TRUE(succeeds(program.run({Array({4, 2})})));
  EXPECT_EQ(program.outputs[0].values, (std::vector<float>{2, 3, 4, 5}));
}

TEST_F(GPUTest, AReshapedResultFeedsAnotherOpInPlace) {
  Program program(R"(
    func.func @f(%logits: tensor<?x?x8xf32>)
        -> (tensor<?x?x4xf32>, tensor<?x2xf32>) {
      %first, %ids = moe.topk_gating %logits k(4)
          : (tensor<?x?x8xf32>) -> (tensor<?x?x4xf32>, tensor<?x?x4xi32>)
      %flat = tensor.collapse_shape %first [[0, 1], [2]]
          : tensor<?x?x4xf32> into tensor<?x4xf32>
      %second, %others = moe.topk_gating %flat k(2)
          : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
      return %first, %second : tensor<?x?x4xf32>, tensor<?x2xf32>
    })",
                  "sm_90a");
  ASSERT_TRUE(succeeds(program.run({Array({3, 5, 8})})));
  EXPECT_EQ(program.outputs[1].shape, (std::vector<int64_t>{15, 2}));

  std::vector<mock::Launch> launches = mock::takeLog().launches;
  ASSERT_EQ(launches.size(), 2U);
  for (Array &output : program.outputs) {
    float *data = output.values.data();
    std::string bytes(reinterpret_cast<char *>(&data), sizeof(data));
    const std::vector<std::string> &arguments = launches[1].arguments;
    EXPECT_EQ(std::count(arguments.begin(), arguments.end(), bytes), 1);
  }
}

/// The mock checks each launch and tensor map against the driver's rules.
TEST_F(GPUTest, TheExampleMakesValidDriverCallsInABoundedWorkspace) {
  Program program(readSource("examples/qwen3_30b.mlir"), "sm_90a");
  ASSERT_TRUE(succeeds(program.status));
  for (int64_t tokens : {0, 1, 16, 100, 1000, 8192, 1000000}) {
    CallWithoutData call(program, tokens);
    EXPECT_LE(call.workspaceSize, 1.1 * tokens * 8 * (768 + 2048) * 2 + 16e6);
    ASSERT_TRUE(succeeds(call.run(call.workspaceSize))) << tokens;
    size_t numLaunches = mock::takeLog().launches.size();
    EXPECT_GE(numLaunches, tokens ? 2U : 0U) << tokens;
    if (tokens < 16)
      continue;
    ASSERT_TRUE(succeeds(call.run(call.workspaceSize / 3))) << tokens;
    EXPECT_GT(mock::takeLog().launches.size(), numLaunches) << tokens;
  }
}

/// Each of the router's three kernels sums in its own order.
TEST_F(GPUTest, ChunksAreAlignedAndTakeTheRouterOfTheWholeBatch) {
  Program program(R"(
    func.func @f(%x: tensor<?x64xbf16>, %w: tensor<128x64xbf16>)
        -> tensor<?x3xf32> {
      %logits = moe.grouped_gemm %x, %w
          : (tensor<?x64xbf16>, tensor<128x64xbf16>) -> tensor<?x128xf32>
      %weights, %ids = moe.topk_gating %logits k(3)
          : (tensor<?x128xf32>) -> (tensor<?x3xf32>, tensor<?x3xi32>)
      return %weights : tensor<?x3xf32>
    })",
                  "sm_90a");
  ASSERT_TRUE(succeeds(program.status));
  size_t size = CallWithoutData(program, 6).workspaceSize;
  for (auto [tokens, router] : {std::pair(15, "moe_project_and_gate"),
                                {101, "moe_project"},
                                {1001, "moe_gemm_"}}) {
    CallWithoutData call(program, tokens);
    ASSERT_TRUE(succeeds(call.run(size)));
    // Four tokens have 48 bytes of weights, and five or six no multiple of 16.
    std::vector<mock::Launch> launches = mock::takeLog().launches;
    EXPECT_EQ(std::count_if(launches.begin(), launches.end(),
                            [name = router](const mock::Launch &launch) {
                              size_t tile =
                                  launch.kernel.find_first_of("123456789");
                              return launch.kernel.substr(0, tile) == name;
                            }),
              (tokens + 3) / 4);
    EXPECT_TRUE(fails(call.run(1000), "the workspace must have at least"));
    EXPECT_TRUE(mock::takeLog().launches.empty());
  }
}

TEST_F(GPUTest, CallsTheRuntimesGemmOnBuffersOfTheWorkspace) {
  Program program(R"(
    func.func @f(%x: tensor<?x64xf32>, %w: tensor<4x32x64xf32>,
                 %ends: tensor<4xf32>) -> tensor<?x32xf32> {
      %a = arith.truncf %x : tensor<?x64xf32> to tensor<?x64xf16>
      %b = arith.truncf %w : tensor<4x32x64xf32> to tensor<4x32x64xf16>
      %offsets = arith.fptosi %ends : tensor<4xf32> to tensor<4xi32>
      %y = moe.grouped_gemm %a, %b, %offsets
          : (tensor<?x64xf16>, tensor<4x32x64xf16>, tensor<4xi32>)
          -> tensor<?x32xf16>
      %z = arith.extf %y : tensor<?x32xf16> to tensor<?x32xf32>
      return %z : tensor<?x32xf32>
    })",
                  "sm_90a", "runtime-gemms=true");
  program.device = 1;
  MoeStatus status =
      program.run({Array({9, 64}), Array({4, 32, 64}), Array({4})});
  if (status == MOE_STATUS_NOT_BUILT)
    GTEST_SKIP() << moeGetLastError();
  ASSERT_TRUE(succeeds(status));

  // It follows the listing of its tiles, and the last launch widens its result.
  std::vector<mock::Launch> launches = mock::takeLog().launches;
  ASSERT_GE(launches.size(), 3U);
  const mock::Launch &gemm = launches.end()[-2];
  EXPECT_EQ(gemm.device, 1);
  EXPECT_EQ(gemm.getArgument<mock::TensorMap>(0).sizes,
            (std::array<uint64_t, 5>{64, 32, 4}));
  EXPECT_EQ(gemm.getArgument<mock::TensorMap>(1).sizes,
            (std::array<uint64_t, 5>{64, 9}));
}
