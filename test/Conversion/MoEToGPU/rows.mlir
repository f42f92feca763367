// RUN: moe-opt %s -split-input-file -convert-moe-to-gpu -cse \
// RUN: | FileCheck %s --implicit-check-not=gpu.launch_func \
// RUN:     --implicit-check-not=math.

// Rows move in the widest vectors that divide them.
// CHECK-LABEL: func @unpermute(
// CHECK: gpu.launch_func @moe_gather_rows::
// CHECK: gpu.launch_func @moe_gather_rows_0::
// CHECK: llvm.func @moe_gather_rows(
// CHECK: llvm.load {{.*}} -> vector<8xbf16>
// CHECK: llvm.func @moe_gather_rows_0(
// CHECK: llvm.load {{.*}} -> vector<2xf32>
func.func @unpermute(%rows: tensor<?x64xbf16>, %padded: tensor<4x3x6xf32>,
                     %positions: tensor<?x2xi32>)
    -> (tensor<?x2x64xbf16>, tensor<?x2x6xf32>) {
  %a = moe.unpermute %rows, %positions
      : (tensor<?x64xbf16>, tensor<?x2xi32>) -> tensor<?x2x64xbf16>
  %b = moe.unpermute %padded, %positions
      : (tensor<4x3x6xf32>, tensor<?x2xi32>) -> tensor<?x2x6xf32>
  return %a, %b : tensor<?x2x64xbf16>, tensor<?x2x6xf32>
}

// -----

// The addend comes last, and the sum is rounded once.
// CHECK-LABEL: func @combine(
// CHECK: gpu.launch_func @moe_combine::
// CHECK: griddepcontrol.wait
// CHECK-COUNT-16: llvm.intr.fma
// CHECK-NOT: arith.truncf
// CHECK: llvm.load {{.*}} -> vector<8xf32>
// CHECK-COUNT-8: arith.addf
// CHECK: arith.truncf {{.*}} to vector<8xf16>
func.func @combine(%slots: tensor<?x2x64xf16>, %weights: tensor<?x2xbf16>,
                   %addend: tensor<?x64xf32>) -> tensor<?x64xf16> {
  %y = moe.combine %slots, %weights addend(%addend)
      : (tensor<?x2x64xf16>, tensor<?x2xbf16>, tensor<?x64xf32>)
      -> tensor<?x64xf16>
  return %y : tensor<?x64xf16>
}

// -----

// CHECK-LABEL: func @activation(
// CHECK: gpu.launch_func @moe_activation::
// CHECK: llvm.nvvm.ex2.approx
func.func @activation(%x: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %y = moe.activation %x : (tensor<?x16xf32>) -> tensor<?x16xf32> {
  ^bb0(%value: f32):
    %exp = math.exp %value : f32
    moe.yield %exp : f32
  }
  return %y : tensor<?x16xf32>
}

// -----

// CHECK-LABEL: func @interleaved(
// CHECK: gpu.launch_func @moe_activation::
// CHECK: %[[LOW:.*]] = llvm.load {{.*}} -> vector<2xf32>
// CHECK: %[[GATE0:.*]] = llvm.extractelement %[[LOW]][%c0_i32
// CHECK: %[[UP0:.*]] = llvm.extractelement %[[LOW]][%c1_i32
// CHECK: %[[HIGH:.*]] = llvm.load {{.*}} -> vector<2xf32>
// CHECK: %[[GATE1:.*]] = llvm.extractelement %[[HIGH]][%c0_i32
// CHECK: %[[UP1:.*]] = llvm.extractelement %[[HIGH]][%c1_i32
// CHECK: arith.subf %[[GATE0]], %[[UP0]]
// CHECK: arith.subf %[[GATE1]], %[[UP1]]
func.func @interleaved(%x: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %y = moe.activation %x interleaved : (tensor<?x4xf32>) -> tensor<?x2xf32> {
  ^bb0(%gate: f32, %up: f32):
    %difference = arith.subf %gate, %up : f32
    moe.yield %difference : f32
  }
  return %y : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: func @two_tensors(
// CHECK: %[[GATE:.*]] = bufferization.to_buffer %arg0
// CHECK: %[[UP:.*]] = bufferization.to_buffer %arg1
// CHECK: gpu.launch_func @moe_activation::{{.*}} %[[GATE]] : {{.*}} %[[UP]] :
func.func @two_tensors(%a: tensor<?x8xf16>, %b: tensor<?x8xf16>)
    -> tensor<?x8xf16> {
  %y = moe.activation %a, %b
      : (tensor<?x8xf16>, tensor<?x8xf16>) -> tensor<?x8xf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x8xf16>
}
