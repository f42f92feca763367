//===- tiny-run.cpp - Compiles a model, and runs it on two tokens ---------===//

#include "Tiny.h"

#include "moe/Compiler/Compiler.h"
#include "moe/Compiler/Registration.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <cstdio>

using namespace mlir;

/// Returns null after a diagnostic.
static std::unique_ptr<moe::Executable> compile(StringRef path) {
  DialectRegistry registry;
  tiny::registerDialects(registry);
  moe::registerAllDialects(registry);
  MLIRContext context(registry);

  auto module = parseSourceFile<ModuleOp>(path, &context);
  PassManager pm(&context);
  pm.addPass(tiny::createTinyToMoEPass());
  if (!module || failed(pm.run(*module)) ||
      failed(moe::lowerModule(*module, {/*target=*/"cpu"})))
    return nullptr;
  FailureOr<moe::ObjectCode> code = moe::ObjectCode::compile(*module);
  if (failed(code))
    return nullptr;
  return moe::Executable::load(*code, module->getLoc());
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fputs("usage: tiny-run MODEL\n", stderr);
    return 1;
  }
  std::unique_ptr<moe::Executable> executable = compile(argv[1]);
  if (!executable)
    return 1;
  const MoeFunction *model = executable->getFunctions().front();

  float x[2][2] = {{3, 1}, {-1, 2}}, y[2][2];
  int64_t shape[] = {2, 2};
  MoeTensor input = {x, shape, nullptr, 2, MOE_DTYPE_F32, MOE_DEVICE_CPU};
  MoeTensor output = {y, shape, nullptr, 2, MOE_DTYPE_F32, MOE_DEVICE_CPU};
  size_t size = 0;
  MoeStatus status = moeFunctionGetWorkspaceSize(model, &input, 1, &size);
  std::vector<char> workspace(size);
  if (status || moeFunctionRun(model, &input, 1, &output, 1, workspace.data(),
                               size, /*stream=*/nullptr)) {
    std::fprintf(stderr, "%s\n", moeGetLastError());
    return 1;
  }
  for (int t = 0; t < 2; ++t)
    std::printf("[%g, %g] -> [%g, %g]\n", x[t][0], x[t][1], y[t][0], y[t][1]);
}
