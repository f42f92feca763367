//===- FunctionTest.cpp - Tests of the checks around a call ---------------===//

#include "TestSupport.h"

#include <thread>

namespace {
/// A function from x[?, 4] to an output of the same shape, which needs 100
/// bytes of workspace for each row and stores the workspace's address.
class FunctionTest : public testing::Test {
protected:
  FunctionTest() {
    function.abiVersion = MOE_ABI_VERSION;
    function.signature = {"f", "sm_90a", &inputSpec, &outputSpec, 1, 1};
    function.inferShapes = [](MoeCall *call, const MoeTensor *inputs,
                              int64_t *sizes) {
      int64_t rows = inputs->shape[0];
      moeCallCheck(call, rows <= 3, "{0} rows are more than {1}", rows, 3);
      moeCallCheck(call, rows <= 3, "only the first failure counts", 0, 0);
      sizes[0] = rows;
      sizes[1] = 4;
    };
    function.sizeWorkspace = [](MoeCall *, const MoeTensor *inputs,
                                int64_t *size) {
      *size = 100 * inputs->shape[0];
    };
    function.run = [](MoeCall *call, const MoeTensor *,
                      const MoeTensor *outputs, void *workspace) {
      moeCallCopy(call, outputs->data, static_cast<void *>(&workspace),
                  outputs->shape[0] ? sizeof(workspace) : 0);
    };
  }

  MoeStatus run() {
    return moeFunctionRun(&function, &input, 1, &output, 1, workspace,
                          workspaceSize, nullptr);
  }

  const int64_t pattern[2] = {MOE_DYNAMIC_SIZE, 4};
  const MoeTensorSpec inputSpec = {"x", pattern, 2, MOE_DTYPE_F32};
  const MoeTensorSpec outputSpec = {"", pattern, 2, MOE_DTYPE_F32};
  MoeFunction function = {};

  alignas(16) float inputData[12] = {};
  alignas(16) uintptr_t outputData[6] = {};
  alignas(256) char storage[1024] = {};
  int64_t inputShape[2] = {2, 4};
  int64_t outputShape[2] = {2, 4};
  MoeTensor input = {inputData, inputShape, nullptr, 2, MOE_DTYPE_F32, 0};
  MoeTensor output = {outputData, outputShape, nullptr, 2, MOE_DTYPE_F32, 0};
  char *workspace = storage;
  size_t workspaceSize = 456;
};
} // namespace

TEST_F(FunctionTest, AnswersQueriesWithoutData) {
  input.data = nullptr;
  int64_t sizes[2] = {};
  ASSERT_TRUE(
      succeeds(moeFunctionGetOutputShapes(&function, &input, 1, sizes, 2)));
  EXPECT_EQ(sizes[0], 2);
  EXPECT_EQ(sizes[1], 4);
  EXPECT_TRUE(fails(moeFunctionGetOutputShapes(&function, &input, 1, sizes, 1),
                    "have 2 sizes, but there is room for 1"));

  size_t size = 0;
  ASSERT_TRUE(
      succeeds(moeFunctionGetWorkspaceSize(&function, &input, 1, &size)));
  EXPECT_EQ(size, 200U + MOE_WORKSPACE_ALIGNMENT);
}

TEST_F(FunctionTest, AlignsTheWorkspace) {
  workspace = storage + 1;
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(outputData[0], reinterpret_cast<uintptr_t>(storage + 256));
}

TEST_F(FunctionTest, EmptyTensorsNeedNoMemory) {
  inputShape[0] = outputShape[0] = 0;
  input.data = output.data = workspace = nullptr;
  workspaceSize = 0;
  EXPECT_TRUE(succeeds(run()));
}

TEST_F(FunctionTest, ChecksCounts) {
  EXPECT_TRUE(fails(
      moeFunctionRun(&function, &input, 2, &output, 1, nullptr, 0, nullptr),
      "'f' takes 1 inputs, but was given 2"));
  EXPECT_TRUE(fails(
      moeFunctionRun(&function, &input, 1, nullptr, 0, nullptr, 0, nullptr),
      "'f' has 1 outputs, but was given 0"));
  EXPECT_TRUE(
      fails(moeFunctionRun(nullptr, &input, 1, &output, 1, nullptr, 0, nullptr),
            "'function' is null"));
}

TEST_F(FunctionTest, ChecksTheElementType) {
  input.dtype = MOE_DTYPE_BF16;
  EXPECT_TRUE(fails(run(), "input 'x' must have element type f32, but has bf16",
                    MOE_STATUS_INVALID_DTYPE));
}

TEST_F(FunctionTest, ChecksShapes) {
  outputShape[0] = 3;
  EXPECT_TRUE(fails(run(), "output 0 must have shape [2, 4], but has [3, 4]"));
  inputShape[0] = 5;
  EXPECT_TRUE(fails(run(), "5 rows are more than 3"));
  inputShape[0] = int64_t(1) << 62;
  EXPECT_TRUE(fails(run(), "input 'x' is too large"));
  inputShape[0] = -1;
  EXPECT_TRUE(fails(run(), "must have shape [?, 4], but has [-1, 4]"));
  inputShape[0] = inputShape[1] = 2;
  EXPECT_TRUE(fails(run(), "input 'x' must have shape [?, 4], but has [2, 2]"));
  input.rank = 1;
  EXPECT_TRUE(fails(run(), "input 'x' must have rank 2, but has rank 1"));
  EXPECT_EQ(outputData[0], 0U);
}

TEST_F(FunctionTest, ChecksStrides) {
  int64_t strides[] = {8, 1};
  input.strides = strides;
  EXPECT_TRUE(fails(run(), "input 'x' must be dense and row-major, but has "
                           "shape [2, 4] and strides [8, 1]"));
  inputShape[0] = outputShape[0] = 1;
  EXPECT_TRUE(succeeds(run()));
}

TEST_F(FunctionTest, ChecksAddresses) {
  input.data = inputData + 1;
  EXPECT_TRUE(fails(run(), "must be aligned to 16 bytes, but is off by 4"));
  input.data = nullptr;
  EXPECT_TRUE(fails(run(), "input 'x' has null data"));
  input.data = outputData + 2;
  EXPECT_TRUE(fails(run(), "output 0 overlaps input 'x'"));
  input.data = storage + 448;
  EXPECT_TRUE(fails(run(), "input 'x' overlaps the workspace"));
}

TEST_F(FunctionTest, ChecksTheWorkspace) {
  workspace = nullptr;
  EXPECT_TRUE(fails(run(), "'workspace' is null"));
  --workspaceSize;
  EXPECT_TRUE(fails(run(), "must have at least 456 bytes, but has 455"));
}

TEST_F(FunctionTest, ChecksDevices) {
  output.device = 1;
  EXPECT_TRUE(fails(run(), "output 0 is on GPU 1, but input 'x' is on GPU 0"));
  input.device = MOE_DEVICE_CPU;
  EXPECT_TRUE(
      fails(run(), "input 'x' is on the CPU, but 'f' was compiled for sm_90a"));
  input.device = output.device = 2;
  EXPECT_TRUE(fails(run(), "compiled for sm_90a, but GPU 2 (Mock 2) is sm_80",
                    MOE_STATUS_UNSUPPORTED_DEVICE));
  input.device = output.device = 7;
  EXPECT_TRUE(fails(run(), "there is no GPU 7; the CUDA driver sees 3"));
}

TEST_F(FunctionTest, RefusesAnotherABI) {
  ++function.abiVersion;
  EXPECT_TRUE(fails(run(), "compiled for ABI version"));
}

TEST_F(FunctionTest, EachThreadHasItsOwnLastError) {
  input.rank = 1;
  MoeStatus status = run();
  std::thread([] {
    EXPECT_STREQ(moeGetLastError(), "");
    moeSetLastError(MOE_STATUS_DRIVER_ERROR, "elsewhere");
  }).join();
  EXPECT_TRUE(fails(status, "must have rank 2"));
}
