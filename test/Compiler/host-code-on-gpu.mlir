// RUN: moe-opt %s --split-input-file --moe-lower-to-ptx --verify-diagnostics

func.func @elementwise(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{cannot run on a GPU}}
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @element(%x: tensor<4xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  // expected-error @+1 {{would make the host touch device memory}}
  %value = tensor.extract %x[%c0] : tensor<4xf32>
  %y = tensor.from_elements %value : tensor<1xf32>
  return %y : tensor<1xf32>
}

// -----

func.func @constant(%slots: tensor<1x2x8xbf16>) -> tensor<1x8xbf16> {
  // expected-error @+1 {{this tensor would lie in host memory}}
  %weights = arith.constant dense<[[0.25, 0.75]]> : tensor<1x2xf32>
  %y = moe.combine %slots, %weights : (tensor<1x2x8xbf16>, tensor<1x2xf32>) -> tensor<1x8xbf16>
  return %y : tensor<1x8xbf16>
}

// -----

func.func @columns(%x: tensor<4x8xf32>) -> tensor<4x2xf32> {
  // expected-error @+1 {{on a GPU, a slice must be contiguous}}
  %y = tensor.extract_slice %x[0, 0] [4, 2] [1, 1] : tensor<4x8xf32> to tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
