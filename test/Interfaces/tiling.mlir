// Upstream's transform ops tile ours over tokens, and the results do not change.

// REQUIRES: plugin
// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%{plugin}
// DEFINE: %{execute} = %{opt} --test-transform-dialect-erase-schedule \
// DEFINE:   --one-shot-bufferize=bufferize-function-boundaries | %{execute-buffers} | grep -v base@
// RUN: %{opt} %s --transform-interpreter --cse --canonicalize -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: cat %s | %{execute} > %t.whole
// RUN: cat %t.mlir | %{execute} > %t.tiled
// RUN: diff %t.whole %t.tiled
// RUN: FileCheck %s --check-prefix=NUMBERS --implicit-check-not=nan < %t.whole

// NUMBERS-COUNT-14: {{[1-9].*,.*[1-9]}}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !transform.any_op) {
    %last = transform.structured.match attributes {test.tokens} in %module
        : (!transform.any_op) -> !transform.any_op
    %tiles, %loops = transform.structured.fuse %last tile_sizes [3]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)

    %both = transform.structured.match attributes {test.two_axes} in %module
        : (!transform.any_op) -> !transform.any_op
    %parts, %forall = transform.structured.tile_using_forall %both tile_sizes [1, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)

    %host = transform.structured.match attributes {test.columns} in %module
        : (!transform.any_op) -> !transform.any_op
    %blocks, %nest:2 = transform.structured.fuse %host tile_sizes [2, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }

  // The whole layer moves into the loop, and the matrices are not sliced.
  // CHECK-LABEL: @layer(
  // CHECK-SAME:    %[[X:arg0]]: {{.*}}, %[[ROUTER:arg1]]: {{.*}}, %[[W:arg2]]:
  // CHECK:         scf.for %[[T:[^ ]*]] =
  // CHECK:           %[[TILE:.*]] = tensor.extract_slice %[[X]][%[[T]], 0]
  // CHECK:           moe.grouped_gemm %[[TILE]], %[[ROUTER]]
  // CHECK:           moe.topk_gating
  // CHECK:           moe.map_experts
  // CHECK:           moe.dispatch_ffn_combine %[[TILE]], {{.*}} experts(%[[W]], %[[W]])
  // CHECK:           moe.activation
  // CHECK:           moe.combine
  // CHECK:           scf.yield
  func.func @layer(%x: tensor<?x4xf32>, %router: tensor<4x4xf32>, %w: tensor<4x4x4xf32>)
      -> tensor<?x4xf32> {
    %logits = moe.grouped_gemm %x, %router : (tensor<?x4xf32>, tensor<4x4xf32>) -> tensor<?x4xf32>
    %weights, %ids = moe.topk_gating %logits k(2)
        : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
    %map = arith.constant dense<[3, 0, 1, 2]> : tensor<4xi32>
    %local = moe.map_experts %ids, %map : (tensor<?x2xi32>, tensor<4xi32>) -> tensor<?x2xi32>
    %slots = moe.dispatch_ffn_combine %x, %local experts(%w, %w)
        : (tensor<?x4xf32>, tensor<?x2xi32>, tensor<4x4x4xf32>, tensor<4x4x4xf32>)
        -> tensor<?x2x4xf32> {
    ^bb0(%a: f32):
      %square = arith.mulf %a, %a : f32
      moe.yield %square : f32
    }
    %negated = moe.activation %slots : (tensor<?x2x4xf32>) -> tensor<?x2x4xf32> {
    ^bb0(%a: f32):
      %minus = arith.negf %a : f32
      moe.yield %minus : f32
    }
    %y = moe.combine %negated, %weights addend(%x) {test.tokens}
        : (tensor<?x2x4xf32>, tensor<?x2xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  }

  // Sorting and capacity depend on all tokens, so they stay before the loop.
  // CHECK-LABEL: @coupled
  // CHECK:         moe.dispatch_ffn_combine
  // CHECK:         %[[ROWS:[^,]*]], {{.*}} = moe.permute
  // CHECK:         scf.for
  // CHECK-NOT:       moe.dispatch_ffn_combine
  // CHECK:           moe.unpermute %[[ROWS]],
  // CHECK-NOT:       moe.dispatch_ffn_combine
  // CHECK:           moe.combine
  func.func @coupled(%x: tensor<?x4xf32>, %w: tensor<4x4x4xf32>) -> tensor<?x4xf32> {
    %weights, %ids = moe.topk_gating %x k(2)
        : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
    %capped = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%w, %w) capacity(2)
        : (tensor<?x4xf32>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<4x4x4xf32>,
           tensor<4x4x4xf32>) -> tensor<?x4xf32> {
    ^bb0(%a: f32):
      moe.yield %a : f32
    }
    %rows, %offsets, %positions = moe.permute %x, %ids num_experts(4)
        : (tensor<?x4xf32>, tensor<?x2xi32>) -> (tensor<?x4xf32>, tensor<4xi32>, tensor<?x2xi32>)
    %slots = moe.unpermute %rows, %positions
        : (tensor<?x4xf32>, tensor<?x2xi32>) -> tensor<?x2x4xf32>
    %y = moe.combine %slots addend(%capped) {test.tokens}
        : (tensor<?x2x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  }

  // CHECK-LABEL: @two_token_axes
  // CHECK:         scf.forall ({{.*}}) in (4, 2)
  // CHECK:           moe.topk_gating {{.*}} -> (tensor<1x2x3xf32>, tensor<1x2x3xi32>)
  func.func @two_token_axes(%logits: tensor<4x4x4xf32>) -> tensor<4x4x3xf32> {
    %weights, %ids = moe.topk_gating %logits k(3) {test.two_axes}
        : (tensor<4x4x4xf32>) -> (tensor<4x4x3xf32>, tensor<4x4x3xi32>)
    return %weights : tensor<4x4x3xf32>
  }

  // A host's op asks for some columns, of a value that is also the matrix.
  // CHECK-LABEL: @some_columns
  // CHECK:         scf.for
  // CHECK:           scf.for %[[COLUMN:[^ ]*]] =
  // CHECK:             %[[ROWS:.*]] = moe.grouped_gemm %{{.*}}, %arg0 : (tensor<2x4xf32>, tensor<4x4xf32>)
  // CHECK:             tensor.extract_slice %[[ROWS]][0, %[[COLUMN]]] [2, 2]
  func.func @some_columns(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
    %gram = moe.grouped_gemm %x, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %empty = tensor.empty() : tensor<4x4xf32>
    %y = linalg.square {test.columns} ins(%gram : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>)
        -> tensor<4x4xf32>
    return %y : tensor<4x4xf32>
  }

  func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

  func.func @main() {
    %noise = tensor.generate {
    ^bb0(%i: index, %j: index, %k: index):
      %n = affine.apply affine_map<(i, j, k) -> (i * 16 + j * 4 + k)>(%i, %j, %k)
      %square = arith.muli %n, %n : index
      %integer = arith.index_cast %square : index to i32
      %angle = arith.sitofp %integer : i32 to f32
      %sine = math.sin %angle : f32
      tensor.yield %sine : f32
    } : tensor<7x4x4xf32>
    %tokens = tensor.extract_slice %noise[0, 1, 0] [7, 1, 4] [1, 1, 1] : tensor<7x4x4xf32> to tensor<7x4xf32>
    %x = tensor.cast %tokens : tensor<7x4xf32> to tensor<?x4xf32>
    %matrix = tensor.extract_slice %noise[6, 0, 0] [1, 4, 4] [1, 1, 1] : tensor<7x4x4xf32> to tensor<4x4xf32>
    %w = tensor.extract_slice %noise[2, 0, 0] [4, 4, 4] [1, 1, 1] : tensor<7x4x4xf32> to tensor<4x4x4xf32>

    %a = call @layer(%x, %matrix, %w) : (tensor<?x4xf32>, tensor<4x4xf32>, tensor<4x4x4xf32>) -> tensor<?x4xf32>
    %b = call @coupled(%x, %w) : (tensor<?x4xf32>, tensor<4x4x4xf32>) -> tensor<?x4xf32>
    %c = call @two_token_axes(%w) : (tensor<4x4x4xf32>) -> tensor<4x4x3xf32>
    %d = call @some_columns(%matrix) : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %0 = tensor.cast %a : tensor<?x4xf32> to tensor<*xf32>
    %1 = tensor.cast %b : tensor<?x4xf32> to tensor<*xf32>
    %2 = tensor.cast %c : tensor<4x4x3xf32> to tensor<*xf32>
    %3 = tensor.cast %d : tensor<4x4xf32> to tensor<*xf32>
    call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
    call @printMemrefF32(%1) : (tensor<*xf32>) -> ()
    call @printMemrefF32(%2) : (tensor<*xf32>) -> ()
    call @printMemrefF32(%3) : (tensor<*xf32>) -> ()
    return
  }
}
