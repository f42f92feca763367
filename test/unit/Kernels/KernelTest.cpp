//===- KernelTest.cpp - Tests of launching a kernel -----------------------===//

#include "moe/Kernels/Emitter/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::moe::kernels;

TEST(KernelTest, IsLaunchedOnlyIfItWaits) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context
      .loadDialect<arith::ArithDialect, gpu::GPUDialect, NVVM::NVVMDialect>();
  std::string message;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &diagnostic) { message = diagnostic.str(); });
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  auto b = OpBuilder::atBlockBegin(module->getBody());
  KernelLibrary library(*module, "sm_90a");
  Host host(arith::ConstantIndexOp::create(b, module->getLoc(), 0), library);

  Kernel patient(host, "patient", kWarpSize);
  patient.waitForPreviousKernel();
  patient.launch(1);
  EXPECT_TRUE(succeeded(library.getStatus()));

  Kernel(host, "hasty", kWarpSize).launch(1);
  EXPECT_TRUE(failed(library.getStatus()));
  EXPECT_EQ(message,
            "cannot launch 'hasty', which never waits for the previous kernel");
  EXPECT_TRUE(llvm::hasSingleElement(module->getOps<gpu::LaunchFuncOp>()));
}
