//===- CompileTest.cpp - Tests of compiling through the C API -------------===//

#include "Program.h"

#include <thread>

static const std::string identity = R"(
func.func @identity(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
})";

TEST(CompileTest, DescribesPublicFunctionsInOrder) {
  Program program(R"(
    func.func @z(%x.1: tensor<?x3xbf16>, %y: tensor<i64> loc("other"))
        -> tensor<i64> {
      return %y : tensor<i64>
    }
    func.func private @hidden() { return }
    func.func @"a b"() { return })");
  ASSERT_TRUE(succeeds(program.status));
  MoeExecutable *executable = program.executable;
  ASSERT_EQ(moeExecutableGetNumFunctions(executable), 2);
  EXPECT_EQ(moeExecutableGetFunction(executable, 2), nullptr);
  EXPECT_EQ(moeExecutableLookupFunction(executable, "hidden"), nullptr);
  EXPECT_EQ(moeExecutableLookupFunction(executable, "a b"),
            moeExecutableGetFunction(executable, 1));
  EXPECT_STREQ(moeExecutableGetPTX(executable), "");
  EXPECT_STREQ(moeExecutableGetDiagnostics(executable), "");

  const MoeSignature *signature =
      moeFunctionGetSignature(moeExecutableGetFunction(executable, 0));
  EXPECT_STREQ(signature->name, "z");
  EXPECT_STREQ(signature->target, "cpu");
  ASSERT_EQ(signature->numInputs, 2);
  ASSERT_EQ(signature->numOutputs, 1);
  const MoeTensorSpec &x = signature->inputs[0];
  EXPECT_STREQ(x.name, "x.1");
  EXPECT_EQ(x.dtype, MOE_DTYPE_BF16);
  EXPECT_EQ(std::vector(x.shape, x.shape + x.rank),
            (std::vector<int64_t>{MOE_DYNAMIC_SIZE, 3}));
  EXPECT_STREQ(signature->inputs[1].name, "other");
  EXPECT_EQ(signature->outputs[0].dtype, MOE_DTYPE_I64);
  EXPECT_EQ(signature->outputs[0].rank, 0);
}

TEST(CompileTest, AcceptsByteOrderMarks) {
  EXPECT_TRUE(succeeds(Program("\xEF\xBB\xBF" + identity).status));
  std::string utf16 = "\xFF\xFE";
  for (char c : identity)
    utf16 += {c, '\0'};
  EXPECT_TRUE(succeeds(Program(utf16).status));
}

TEST(CompileTest, LocatesErrors) {
  Program program("func.func @f() {\n  return %missing : f32\n}");
  EXPECT_TRUE(fails(program.status,
                    "test.mlir:2:10: error: use of undeclared SSA value",
                    MOE_STATUS_COMPILE_ERROR));
  EXPECT_EQ(program.executable, nullptr);
  EXPECT_TRUE(fails(Program("").status, "no public function",
                    MOE_STATUS_COMPILE_ERROR));
}

TEST(CompileTest, RefusesBadArguments) {
  EXPECT_TRUE(
      fails(Program(identity, "sm_61").status, "unknown target 'sm_61'"));
  EXPECT_TRUE(fails(Program(identity, "cpu", "fast=true").status,
                    "invalid pipeline options 'fast=true'"));
  EXPECT_TRUE(fails(Program(identity, "cpu", "chip=sm_90a").status,
                    "contradicts the target 'cpu'"));
  MoeExecutable *executable = nullptr;
  EXPECT_TRUE(
      fails(moeCompile(nullptr, 0, nullptr, "cpu", nullptr, &executable),
            "'source' is null"));
}

TEST(CompileTest, AFailedCompilationActsAsAnEmptyExecutable) {
  Program program("nonsense");
  EXPECT_EQ(moeExecutableGetFunction(program.executable, 0), nullptr);
  EXPECT_EQ(moeExecutableLookupFunction(program.executable, "f"), nullptr);
  EXPECT_EQ(moeExecutableGetKernelName(program.executable, 0), nullptr);
  EXPECT_STREQ(moeExecutableGetPTX(program.executable), "");
  EXPECT_STREQ(moeExecutableGetDiagnostics(program.executable), "");
}

TEST(CompileTest, ReturnsRemarks) {
  Program program(readSource("examples/qwen3_30b.mlir"), "cpu", "remarks=true");
  ASSERT_TRUE(succeeds(program.status));
  std::string remarks = moeExecutableGetDiagnostics(program.executable);
  EXPECT_NE(remarks.find("remark: fused"), std::string::npos) << remarks;
}

TEST(CompileTest, CompilesOnSeveralThreadsAtOnce) {
  std::vector<std::thread> threads(4);
  for (std::thread &thread : threads)
    thread = std::thread([] {
      Program program(identity);
      ASSERT_TRUE(succeeds(program.run({Array({5})})));
      EXPECT_EQ(program.outputs[0].values, program.inputs[0].values);
    });
  for (std::thread &thread : threads)
    thread.join();
}
