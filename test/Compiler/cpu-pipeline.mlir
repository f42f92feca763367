// RUN: moe-opt %s -moe-lower-to-cpu \
// RUN: | FileCheck %s --implicit-check-not=@malloc

// CHECK-DAG: llvm.call @moeCallParallelFor
// CHECK-DAG: llvm.intr.fmuladd({{.*}}) : (vector<{{4|8|16}}xf32>

// The code needs nothing but our runtime, libc and libm.
// RUN: moe-compile %s --target=cpu --emit=obj -o %t.o
// RUN: llvm-nm --undefined-only --just-symbol-name %t.o \
// RUN: | FileCheck %s --check-prefix=SYMBOLS --match-full-lines \
// RUN:     --implicit-check-not={{.}}

// SYMBOLS: erff
// SYMBOLS: expf
// SYMBOLS: {{(mem(cpy|move|set)[[:space:]])*(moeCall[A-Za-z]+[[:space:]]?)+}}

func.func @layer(%logits: tensor<?x?x8xbf16>, %x: tensor<?x?x70xbf16>,
                 %w_gate_up: tensor<8x100x70xbf16>,
                 %w_down: tensor<8x70x50xbf16>, %b_down: tensor<8x70xbf16>)
    -> tensor<?x?x70xbf16> {
  %weights, %ids = moe.topk_gating %logits k(2)
      : (tensor<?x?x8xbf16>) -> (tensor<?x?x2xbf16>, tensor<?x?x2xi32>)
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights)
      experts(%w_gate_up, %w_down) b_down(%b_down)
      : (tensor<?x?x70xbf16>, tensor<?x?x2xi32>, tensor<?x?x2xbf16>,
         tensor<8x100x70xbf16>, tensor<8x70x50xbf16>, tensor<8x70xbf16>)
      -> tensor<?x?x70xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %narrow_gate = arith.truncf %gate : f32 to bf16
    %narrow_up = arith.truncf %up : f32 to bf16
    %erf = math.erf %narrow_gate : bf16
    %less = arith.cmpf olt, %erf, %narrow_up : bf16
    %least = arith.select %less, %erf, %narrow_up : bf16
    %wide = arith.extf %least : bf16 to f32
    %exponent = arith.fptosi %up : f32 to i32
    %power = math.fpowi %wide, %exponent : f32, i32
    moe.yield %power : f32
  }
  return %y : tensor<?x?x70xbf16>
}

func.func @move_rows(%x: tensor<?x70xbf16>, %ids: tensor<?x2xi64>)
    -> (tensor<?x2x70xbf16>, tensor<8xi32>) {
  %rows, %offsets, %positions = moe.permute %x, %ids num_experts(8)
      : (tensor<?x70xbf16>, tensor<?x2xi64>)
      -> (tensor<?x70xbf16>, tensor<8xi32>, tensor<?x2xi32>)
  %slots = moe.unpermute %rows, %positions
      : (tensor<?x70xbf16>, tensor<?x2xi32>) -> tensor<?x2x70xbf16>
  return %slots, %offsets : tensor<?x2x70xbf16>, tensor<8xi32>
}

// One element at a time crosses a branch.
func.func @narrow_rows(%rows: tensor<?x1xbf16>, %positions: tensor<?x1xi32>)
    -> tensor<?x1x1xbf16> {
  %slots = moe.unpermute %rows, %positions
      : (tensor<?x1xbf16>, tensor<?x1xi32>) -> tensor<?x1x1xbf16>
  return %slots : tensor<?x1x1xbf16>
}
