// RUN: moe-opt %s --split-input-file --moe-infer-shapes --verify-diagnostics

func.func @operands(%logits: tensor<?x4xf32>, %slots: tensor<?x3x8xf16>) -> tensor<?x8xf16> {
  %weights, %ids = moe.topk_gating %logits k(2) : (tensor<?x4xf32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  // expected-error @+1 {{expected axis 1 of 'weights' (k) to be 3, to match axis 1 of 'slots', but got 2, once shapes are inferred}}
  %0 = moe.combine %slots, %weights : (tensor<?x3x8xf16>, tensor<?x?xf32>) -> tensor<?x8xf16>
  return %0 : tensor<?x8xf16>
}

// -----

func.func @cast(%x: tensor<4xf32>) -> tensor<5xf32> {
  %0 = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  // expected-error @+1 {{casts to 'tensor<5xf32>', but its operand is known to be 'tensor<4xf32>'}}
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<5xf32>
  return %1 : tensor<5xf32>
}

// -----

func.func @elementwise(%a: tensor<4xf32>, %b: tensor<5xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.cast %b : tensor<5xf32> to tensor<?xf32>
  // expected-error @+1 {{expected equal shapes, but got 'tensor<4xf32>' and 'tensor<5xf32>'}}
  %2 = arith.addf %0, %1 : tensor<?xf32>
  return %2 : tensor<?xf32>
}
