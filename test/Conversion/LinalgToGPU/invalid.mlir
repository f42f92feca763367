// RUN: moe-opt %s -split-input-file -moe-convert-linalg-to-gpu -verify-diagnostics

func.func @type(%x: memref<4xi4>, %y: memref<4xi4>) {
  // expected-error @+1 {{on the GPU, a linalg op takes bf16, f16, f32, f64, index, i1, i8, i16, i32 and i64, but not 'i4'}}
  linalg.copy ins(%x : memref<4xi4>) outs(%y : memref<4xi4>)
  return
}

// -----

func.func @function(%x: memref<4xf64>) {
  // expected-error @+1 {{'math.exp' giving 'f64' has no lowering for the GPU}}
  linalg.exp ins(%x : memref<4xf64>) outs(%x : memref<4xf64>)
  return
}

// -----

func.func @store(%x: memref<4xf32>, %y: memref<f32>) {
  linalg.map outs(%x : memref<4xf32>) (%old: f32) {
    // expected-error @+1 {{'memref.store' cannot run in a kernel}}
    memref.store %old, %y[] : memref<f32>
    linalg.yield %old : f32
  }
  return
}

// -----

func.func @scatter(%x: memref<4x3xf32>, %y: memref<6xf32>) {
  // expected-error @+1 {{a reduction loop of a linalg op cannot index its output}}
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
                  iterator_types = ["parallel", "reduction"]}
      ins(%x : memref<4x3xf32>) outs(%y : memref<6xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  }
  return
}

// -----

func.func @product(%x: memref<4x4xf32>, %y: memref<4x4xf32>) {
  // expected-remark @+1 {{this product needs a plain kernel, which is slow}}
  linalg.matmul ins(%x, %x : memref<4x4xf32>, memref<4x4xf32>) outs(%y : memref<4x4xf32>)
  return
}
