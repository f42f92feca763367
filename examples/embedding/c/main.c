//===- main.c - Registers, runs a pipeline, compiles and runs, from C -----===//
//
// The program has an MLIR of its own, as a host compiler would. It hands the
// module to libmoe_compiler as bytecode.
//
//===----------------------------------------------------------------------===//

#include "moe-c/Compiler.h"
#include "moe-c/Dialect.h"

#include "mlir-c/Pass.h"

#include <stdio.h>
#include <stdlib.h>

static void require(bool condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "error: %s\n", message);
    exit(EXIT_FAILURE);
  }
}

static void check(MoeStatus status) { require(!status, moeGetLastError()); }

static void writeTo(MlirStringRef text, void *file) {
  fwrite(text.data, 1, text.length, file);
}

static MlirContext createContext(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterMoEDialects(registry);
  mlirRegisterMoEPasses();
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  mlirDialectRegistryDestroy(registry);
  return context;
}

static void runPipeline(MlirOperation module, const char *pipeline) {
  MlirPassManager pm = mlirPassManagerCreate(mlirOperationGetContext(module));
  MlirLogicalResult parsed = mlirParsePassPipeline(
      mlirPassManagerGetAsOpPassManager(pm),
      mlirStringRefCreateFromCString(pipeline), writeTo, stderr);
  require(mlirLogicalResultIsSuccess(parsed), "cannot parse the pipeline");
  require(mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(pm, module)),
          "a pass failed");
  mlirPassManagerDestroy(pm);
}

static MoeExecutable *compile(MlirOperation module) {
  char *bytecode = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&bytecode, &size);
  require(stream, "out of memory");
  mlirOperationWriteBytecode(module, writeTo, stream);
  fclose(stream);

  MoeExecutable *executable = NULL;
  check(moeCompile(bytecode, size, NULL, "cpu", NULL, &executable));
  free(bytecode);
  return executable;
}

static void run(const MoeFunction *layer) {
  float x[2][2] = {{1, 4}, {5, -2}}, y[2][2];
  int64_t shape[] = {2, 2};
  MoeTensor input = {x, shape, NULL, 2, MOE_DTYPE_F32, MOE_DEVICE_CPU};
  MoeTensor output = {y, shape, NULL, 2, MOE_DTYPE_F32, MOE_DEVICE_CPU};

  size_t size = 0;
  check(moeFunctionGetWorkspaceSize(layer, &input, 1, &size));
  void *workspace = malloc(size);
  check(moeFunctionRun(layer, &input, 1, &output, 1, workspace, size, NULL));
  free(workspace);
  for (int t = 0; t < 2; ++t)
    printf("[%g, %g] -> [%g, %g]\n", x[t][0], x[t][1], y[t][0], y[t][1]);
}

int main(int argc, char **argv) {
  require(argc == 2, "usage: from-c LAYER");
  MlirContext context = createContext();
  MlirModule module = mlirModuleCreateParseFromFile(
      context, mlirStringRefCreateFromCString(argv[1]));
  require(!mlirModuleIsNull(module), "cannot read the layer");

  MlirOperation op = mlirModuleGetOperation(module);
  runPipeline(op, "builtin.module(moe-fuse)");
  mlirOperationPrint(op, writeTo, stdout);
  MoeExecutable *executable = compile(op);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);

  run(moeExecutableGetFunction(executable, 0));
  moeExecutableDestroy(executable);
  return EXIT_SUCCESS;
}
