// The norm in front of each of Qwen3-30B's layers. On the GPU it is one kernel.

!rows = tensor<?x2048xbf16>
#all = affine_map<(t, h) -> (t, h)>

func.func @rms_norm(%x: !rows, %gain: tensor<2048xbf16>) -> !rows {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 2048.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %tokens = tensor.dim %x, %c0 : !rows

  %zeros = tensor.empty(%tokens) : tensor<?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%zeros : tensor<?xf32>)
      -> tensor<?xf32>
  %sums = linalg.reduce ins(%x : !rows) outs(%start : tensor<?xf32>)
      dimensions = [1] (%value: bf16, %sum: f32) {
    %wide = arith.extf %value : bf16 to f32
    %square = arith.mulf %wide, %wide : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  }

  %y = linalg.generic {
      indexing_maps = [affine_map<(t, h) -> (t)>, affine_map<(t, h) -> (h)>, #all],
      iterator_types = ["parallel", "parallel"]}
      ins(%sums, %gain : tensor<?xf32>, tensor<2048xbf16>) outs(%x : !rows) {
  ^bb0(%sum: f32, %weight: bf16, %value: bf16):
    %mean = arith.divf %sum, %width : f32
    %safe = arith.addf %mean, %epsilon : f32
    %factor = math.rsqrt %safe : f32
    %wide = arith.extf %value : bf16 to f32
    %unit = arith.mulf %wide, %factor : f32
    %rounded = arith.truncf %unit : f32 to bf16
    %scaled = arith.mulf %rounded, %weight : bf16
    linalg.yield %scaled : bf16
  } -> !rows
  return %y : !rows
}
