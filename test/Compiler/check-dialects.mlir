// RUN: moe-opt %s --split-input-file --verify-diagnostics --moe-check-dialects
// RUN: moe-opt %s --split-input-file --verify-diagnostics --moe-lower-to-cpu
// RUN: moe-opt %s --split-input-file --verify-diagnostics --moe-lower-to-ptx

func.func @scalable(%x: tensor<8xf32>, %pad: f32, %at: index) -> tensor<8xf32> {
  // expected-error @below {{cannot compile 'vector.transfer_read'; use ops of linalg, tensor, arith and math}}
  %v = vector.transfer_read %x[%at], %pad : tensor<8xf32>, vector<[4]xf32>
  %y = vector.transfer_write %v, %x[%at] : vector<[4]xf32>, tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @in_a_body(%x: tensor<8xi32>) -> tensor<8xi32> {
  %y = linalg.map ins(%x : tensor<8xi32>) outs(%x : tensor<8xi32>) (%a: i32, %b: i32) {
    // expected-error @below {{cannot compile 'nvvm.read.ptx.sreg.tid.x'}}
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    linalg.yield %thread : i32
  }
  return %y : tensor<8xi32>
}

// -----

// expected-error @below {{cannot compile 'llvm.func'}}
llvm.func @beside_the_functions() {
  llvm.inline_asm "bogus", "" : () -> ()
  llvm.return
}

// -----

// expected-error @below {{cannot compile a module with the attribute "llvm.module_asm"}}
module attributes {llvm.module_asm = ["bogus"]} {}

// -----

// expected-error @below {{cannot check the kernels of a 'gpu.module'; set 'trust-kernels' to compile them anyway}}
gpu.module @kernels {}

// -----

func.func @as_elements(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{cannot compile 'tensor.empty' on vectors; use tensors or scalars}}
  %vectors = tensor.empty() : tensor<2xvector<4294967296xf32>>
  return %x : tensor<8xf32>
}

// -----

// expected-error @below {{cannot compile 'func.func' on vectors}}
func.func private @as_an_argument(%x: vector<4xf32>) {
  return
}
