// A slow kernel always gets a remark.
// RUN: moe-opt %s -convert-moe-to-gpu -o /dev/null 2>&1 \
// RUN: | FileCheck %s --implicit-check-not=remark:

// Plans get one on request.
// RUN: moe-opt %s -convert-moe-to-gpu=remarks -o /dev/null 2>&1 \
// RUN: | FileCheck %s --check-prefixes=CHECK,PLANS
// RUN: moe-opt %s -convert-moe-to-gpu="remarks gemm-plan=rows:48,stages:3" \
// RUN:     -o /dev/null 2>&1 | FileCheck %s --check-prefixes=CHECK,FORCED

func.func @odd(%x: tensor<4x75xf16>, %w: tensor<8x43x75xf16>,
               %offsets: tensor<8xi32>) -> tensor<4x43xf16> {
  // CHECK: :[[@LINE+4]]:8: remark: the GEMM from width 75 to 43 uses a slow loader for its input and weights;
  // PLANS: :[[@LINE+3]]:8: remark: up to {{[0-9]+}} rows: rows:
  // PLANS: :[[@LINE+2]]:8: remark: more rows: rows:
  // FORCED: :[[@LINE+1]]:8: remark: any row count: rows:48,{{.*}},stages:3
  %y = moe.grouped_gemm %x, %w, %offsets
      : (tensor<4x75xf16>, tensor<8x43x75xf16>, tensor<8xi32>)
      -> tensor<4x43xf16>
  return %y : tensor<4x43xf16>
}

func.func @f32_router(%x: tensor<4x64xbf16>, %w: tensor<32x64xf32>)
    -> tensor<4x2xi32> {
  // CHECK: :[[@LINE+2]]:13: remark: an f32 weight needs a plain kernel
  // PLANS: :[[@LINE+1]]:13: remark: any row count: the projection kernel
  %logits = moe.grouped_gemm %x, %w
      : (tensor<4x64xbf16>, tensor<32x64xf32>) -> tensor<4x32xf32>
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<4x32xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %ids : tensor<4x2xi32>
}

func.func @dense(%x: tensor<4x64xbf16>, %w: tensor<128x64xbf16>)
    -> tensor<4x128xbf16> {
  // PLANS: :[[@LINE+3]]:8: remark: up to 512 rows: the projection kernel
  // PLANS: :[[@LINE+2]]:8: remark: more rows: rows:
  // FORCED: :[[@LINE+1]]:8: remark: any row count: rows:48,
  %y = moe.grouped_gemm %x, %w
      : (tensor<4x64xbf16>, tensor<128x64xbf16>) -> tensor<4x128xbf16>
  return %y : tensor<4x128xbf16>
}

func.func @odd_input(%x: tensor<4x75xf16>, %w: tensor<2x75x64xf16>,
                     %offsets: tensor<2xi32>) -> tensor<4x64xf16> {
  // CHECK: :[[@LINE+1]]:8: remark: the GEMM from width 75 to 64 uses a slow loader for its input;
  %y = moe.grouped_gemm %x, %w, %offsets transposed
      : (tensor<4x75xf16>, tensor<2x75x64xf16>, tensor<2xi32>)
      -> tensor<4x64xf16>
  return %y : tensor<4x64xf16>
}

func.func @both_gemms(%x: tensor<4x3xf16>, %ids: tensor<4x1xi32>,
                      %w: tensor<2x3x3xf16>) -> tensor<4x1x3xf16> {
  // CHECK: :[[@LINE+2]]:8: remark: the GEMM of 'w_gate_up' from width 3 to 3
  // CHECK: :[[@LINE+1]]:8: remark: the GEMM of 'w_down' from width 3 to 3
  %y = moe.dispatch_ffn_combine %x, %ids experts(%w, %w)
      : (tensor<4x3xf16>, tensor<4x1xi32>, tensor<2x3x3xf16>, tensor<2x3x3xf16>)
      -> tensor<4x1x3xf16> {
  ^bb0(%a: f32):
    moe.yield %a : f32
  }
  return %y : tensor<4x1x3xf16>
}
