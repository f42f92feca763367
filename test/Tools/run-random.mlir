// Random inputs suit the ops that use them.

// REQUIRES: numpy
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: moe-run %s --target=cpu --function=uses --tokens=1000 --output=random.safetensors
// RUN: %{python} %S/Inputs/tensor_files.py check_random

func.func private @gemm(%x: tensor<?x256xf16>, %weight: tensor<5x64x256xf16>, %offsets: tensor<5xi32>) -> tensor<?x64xf16> {
  %0 = moe.grouped_gemm %x, %weight, %offsets : (tensor<?x256xf16>, tensor<5x64x256xf16>, tensor<5xi32>) -> tensor<?x64xf16>
  return %0 : tensor<?x64xf16>
}

func.func @uses(%x: tensor<?x256xf16>, %weight: tensor<5x64x256xf16>, %offsets: tensor<5xi32>, %ids: tensor<?x4xi32>, %weights: tensor<?x4xf32>)
    -> (tensor<?x256xf16>, tensor<5x64x256xf16>, tensor<5xi32>, tensor<?x4xi32>, tensor<?x4xf32>, tensor<?x64xf16>) {
  %0 = call @gemm(%x, %weight, %offsets) : (tensor<?x256xf16>, tensor<5x64x256xf16>, tensor<5xi32>) -> tensor<?x64xf16>
  %wide = arith.extsi %ids : tensor<?x4xi32> to tensor<?x4xi64>
  %1:3 = moe.permute %0, %wide num_experts(5) : (tensor<?x64xf16>, tensor<?x4xi64>) -> (tensor<?x64xf16>, tensor<5xi32>, tensor<?x4xi32>)
  %2 = moe.unpermute %1#0, %1#2 : (tensor<?x64xf16>, tensor<?x4xi32>) -> tensor<?x4x64xf16>
  %3 = moe.combine %2, %weights : (tensor<?x4x64xf16>, tensor<?x4xf32>) -> tensor<?x64xf16>
  return %x, %weight, %offsets, %ids, %weights, %3 : tensor<?x256xf16>, tensor<5x64x256xf16>, tensor<5xi32>, tensor<?x4xi32>, tensor<?x4xf32>, tensor<?x64xf16>
}

// RUN: moe-run %s --target=cpu --function=options --tokens=1000 --output=options.safetensors
// RUN: %{python} %S/Inputs/tensor_files.py check_random_options
func.func @options(%x: tensor<?x256xf16>, %router: tensor<256x64xf16>, %bias: tensor<64xf32>, %given: tensor<?x2xi32>, %ids: tensor<?x2xi32>, %map: tensor<12xi32>)
    -> (tensor<256x64xf16>, tensor<64xf32>, tensor<?x2xi32>, tensor<?x2xi32>, tensor<12xi32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<3xi32>) {
  %logits = moe.grouped_gemm %x, %router transposed : (tensor<?x256xf16>, tensor<256x64xf16>) -> tensor<?x64xf32>
  %0:2 = moe.topk_gating %logits bias(%bias) k(2) : (tensor<?x64xf32>, tensor<64xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %1:2 = moe.topk_gating %logits given_ids(%given) k(2) : (tensor<?x64xf32>, tensor<?x2xi32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  %local = moe.map_experts %ids, %map : (tensor<?x2xi32>, tensor<12xi32>) -> tensor<?x2xi32>
  %counts = moe.count_tokens %local num_experts(3) : (tensor<?x2xi32>) -> tensor<3xi32>
  return %router, %bias, %given, %ids, %map, %0#0, %1#0, %counts
      : tensor<256x64xf16>, tensor<64xf32>, tensor<?x2xi32>, tensor<?x2xi32>, tensor<12xi32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<3xi32>
}

// --tokens gives the dynamic axes in order, but not one that a use fixes.
// DEFINE: %{axes} = moe-run %s --target=cpu --function=axes
// RUN: %{axes} --tokens=3,5 --check | FileCheck %s -DTOKENS=3x5
// RUN: %{axes} --tokens=7 --check | FileCheck %s -DTOKENS=7x1
// CHECK: input slots: tensor<[[TOKENS]]x2x8xf32>, random
// CHECK: result 0: tensor<[[TOKENS]]x8xf32>

// RUN: %{axes} --tokens=1,2,3 2>&1 | FileCheck %s --check-prefix=UNUSED
// UNUSED: warning: --tokens gives more sizes than any random input has dynamic axes

// RUN: not %{axes} --tokens=2000000000,2000000000 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: error: input 'slots': tensor<2000000000x2000000000x2x8xf32> does not fit in memory
func.func @axes(%slots: tensor<?x?x?x8xf32>, %weights: tensor<?x?x2xf32>) -> tensor<?x?x8xf32> {
  %0 = moe.combine %slots, %weights : (tensor<?x?x?x8xf32>, tensor<?x?x2xf32>) -> tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}
