// RUN: moe-opt %s -moe-cpu-bf16-as-i16 | FileCheck %s --implicit-check-not=bf16

// CHECK: @table(dense<[16256, -16384]> : tensor<2xi16>)
llvm.mlir.global constant @table(dense<[1.0, -2.0]> : tensor<2xbf16>)
    : !llvm.array<2 x bf16>

// CHECK-LABEL: llvm.func @load_or_one
// CHECK: llvm.mlir.constant(16256 : i16) : i16
// CHECK: llvm.getelementptr {{.*}} -> !llvm.ptr, i16
// CHECK: llvm.load {{.*}} -> i16
// CHECK: ^bb2(%{{.*}}: i16)
llvm.func @load_or_one(%condition: i1, %base: !llvm.ptr) -> bf16 {
  %one = llvm.mlir.constant(1.0 : bf16) : bf16
  llvm.cond_br %condition, ^load, ^done(%one : bf16)
^load:
  %address = llvm.getelementptr %base[3] : (!llvm.ptr) -> !llvm.ptr, bf16
  %loaded = llvm.load %address : !llvm.ptr -> bf16
  llvm.br ^done(%loaded : bf16)
^done(%result: bf16):
  llvm.return %result : bf16
}

// CHECK-LABEL: llvm.func @other_floats
// CHECK: llvm.mlir.constant(1.000000e+00 : f16) : f16
llvm.func @other_floats() -> f16 {
  %one = llvm.mlir.constant(1.0 : f16) : f16
  llvm.return %one : f16
}
