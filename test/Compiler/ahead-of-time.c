// A C program runs a function compiled ahead of time, with only the runtime.
//
// clang-format off
// DEFINE: %{build} = %{cc} -std=c99 -Wall -Werror -I%{include} %s -L%{lib} -Wl,-rpath,%{lib}
// RUN: rm -rf %t && mkdir %t
//
// RUN: moe-compile %S/Inputs/combine.mlir --target=cpu --emit=shared -o %t/cpu.so
// RUN: %{build} %t/cpu.so -lmoe_runtime -o %t/shared
// RUN: %t/shared | FileCheck %s
//
// RUN: moe-compile %S/Inputs/combine.mlir --target=cpu --emit=obj -o %t/cpu.o
// RUN: %{build} %t/cpu.o -lmoe_runtime -lm -o %t/object
// RUN: %t/object | FileCheck %s
//
// CHECK: 0 of 24 wrong
// CHECK: invalid argument: moe.combine: axis 0 of 'weights' must be 3 to match axis 0 of 'slots', but is 2
//
// RUN: moe-compile %S/Inputs/combine.mlir --target=sm_90a --emit=shared -o %t/gpu.so
// RUN: %{build} %t/gpu.so -lmoe_runtime -o %t/gpu
// RUN: env CUDA_VISIBLE_DEVICES=-1 not %t/gpu | FileCheck %s --check-prefix=NO-DRIVER
//
// NO-DRIVER: no CUDA driver: cannot {{load|start}} the CUDA driver
//
// RUN: echo old > %t/old.so
// RUN: not env PATH=%t %{lib}/../bin/moe-compile %S/Inputs/combine.mlir --target=cpu --emit=shared -o %t/old.so 2>&1 | FileCheck %s --check-prefix=NO-LINKER
// RUN: grep -x old %t/old.so
//
// NO-LINKER: a shared library needs a linker
// clang-format on

#include "moe/Runtime/Function.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const MoeFunction *moe_function_combine(void);

enum { numTokens = 3, width = 8 };

static MoeStatus run(const MoeTensor *inputs, const MoeTensor *output) {
  const MoeFunction *function = moe_function_combine();
  size_t size = 0;
  MoeStatus status = moeFunctionGetWorkspaceSize(function, inputs, 2, &size);
  void *workspace = malloc(size);
  if (!status)
    status =
        moeFunctionRun(function, inputs, 2, output, 1, workspace, size, NULL);
  if (status)
    printf("%s: %s\n", moeStatusGetName(status), moeGetLastError());
  free(workspace);
  return status;
}

int main(void) {
  float slots[numTokens][2][width] __attribute__((aligned(16)));
  float weights[numTokens][2]
      __attribute__((aligned(16))) = {{1, 2}, {3, 4}, {5, 6}};
  float result[numTokens][width] __attribute__((aligned(16)));
  for (int i = 0; i < numTokens * 2 * width; ++i)
    slots[i / (2 * width)][i / width % 2][i % width] = (float)(rand() % 100);
  memset(result, 0xff, sizeof(result));

  const char *target = moeFunctionGetSignature(moe_function_combine())->target;
  int32_t device = strcmp(target, "cpu") == 0 ? MOE_DEVICE_CPU : 0;
  int64_t slotsShape[] = {numTokens, 2, width};
  int64_t weightsShape[] = {numTokens, 2};
  int64_t resultShape[] = {numTokens, width};
  MoeTensor inputs[] = {
      {slots, slotsShape, NULL, 3, MOE_DTYPE_F32, device},
      {weights, weightsShape, NULL, 2, MOE_DTYPE_F32, device}};
  MoeTensor output = {result, resultShape, NULL, 2, MOE_DTYPE_F32, device};
  if (run(inputs, &output))
    return 1;

  int numWrong = 0;
  for (int t = 0; t < numTokens; ++t)
    for (int h = 0; h < width; ++h)
      numWrong += result[t][h] != weights[t][0] * slots[t][0][h] +
                                      weights[t][1] * slots[t][1][h];
  printf("%d of %d wrong\n", numWrong, numTokens * width);

  weightsShape[0] = 2;
  return run(inputs, &output) != MOE_STATUS_INVALID_ARGUMENT;
}
