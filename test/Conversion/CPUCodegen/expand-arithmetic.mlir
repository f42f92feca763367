// RUN: moe-opt %s -moe-cpu-expand-arithmetic -split-input-file \
// RUN:   -verify-diagnostics | FileCheck %s

// Each op rounds its own result.
// CHECK-LABEL: func @f16_arithmetic
// CHECK: %[[SUM:.*]] = arith.addf %{{.*}} : f32
// CHECK-NEXT: %[[ROUNDED:.*]] = arith.truncf %[[SUM]] : f32 to f16
// CHECK-NEXT: %[[WIDE:.*]] = arith.extf %[[ROUNDED]] : f16 to f32
// CHECK-NEXT: %[[EXP:.*]] = math.exp %[[WIDE]] : f32
// CHECK-NEXT: arith.truncf %[[EXP]] : f32 to f16
func.func @f16_arithmetic(%a: f16, %b: f16) -> f16 {
  %sum = arith.addf %a, %b : f16
  %exp = math.exp %sum : f16
  return %exp : f16
}

// -----

// CHECK-LABEL: func @bf16_conversions
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: arith.shli %{{.*}} : vector<8xi32>
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: arith.truncf %{{.*}} : f64 to f32
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: arith.bitcast %{{.*}} : i16 to bf16
func.func @bf16_conversions(%a: vector<8xbf16>, %b: f64)
    -> (vector<8xf32>, bf16) {
  %wide = arith.extf %a : vector<8xbf16> to vector<8xf32>
  %narrow = arith.truncf %b to_nearest_even : f64 to bf16
  return %wide, %narrow : vector<8xf32>, bf16
}

// -----

// CHECK-LABEL: func @libm
// CHECK-NEXT: call @erfcf
// CHECK-NEXT: call @expm1f
// CHECK-NEXT: call @log1pf
// CHECK-NEXT: math.tanh
func.func @libm(%x: f32) -> f32 {
  %0 = math.erfc %x : f32
  %1 = math.expm1 %0 : f32
  %2 = math.log1p %1 : f32
  %3 = math.tanh %2 : f32
  return %3 : f32
}

// -----

// CHECK-LABEL: func @classes
// CHECK-NOT: math.{{is|clampf}}
// CHECK: arith.cmpf oeq
// CHECK-NOT: math.{{is|clampf}}
// CHECK: arith.andi
// CHECK-NOT: math.{{is|clampf}}
// CHECK: return
func.func @classes(%x: f32, %low: f32, %high: f32) -> (i1, i1, f32) {
  %0 = math.isinf %x : f32
  %1 = math.isnormal %x : f32
  %2 = math.clampf %x to [%low, %high] : f32
  return %0, %1, %2 : i1, i1, f32
}

// -----

func.func @f8(%x: f32) -> f8E4M3FN {
  // expected-error @below {{computes in 'f8E4M3FN', but the CPU target has only bf16, f16, f32 and f64}}
  %0 = arith.truncf %x : f32 to f8E4M3FN
  return %0 : f8E4M3FN
}

// -----

func.func @i128(%x: f32) -> i128 {
  // expected-error @below {{computes in 'i128', but the CPU target's integers have at most 64 bits}}
  %0 = arith.fptosi %x : f32 to i128
  return %0 : i128
}

// -----

func.func @directed_rounding(%x: f32) -> bf16 {
  // expected-error @below {{rounds 'upward', but the CPU target rounds only 'to_nearest_even'}}
  %0 = arith.truncf %x upward : f32 to bf16
  return %0 : bf16
}
