// One result for each way in which a kernel walks over tensors.

!rows = tensor<?x1100xf32>
!counts = tensor<?xi64>
#all = affine_map<(t, h) -> (t, h)>
#token = affine_map<(t, h) -> (t)>

func.func @loops(%x: !rows, %ids: !counts, %table: tensor<10x24xf16>)
    -> (!rows, !counts, !counts, tensor<1100xf32>, tensor<f64>,
        tensor<?x24xf16>, tensor<24x?xf32>, tensor<?x38xf32>, tensor<?x3xf16>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i64
  %lowest = arith.constant 0xFF800000 : f32
  %tokens = tensor.dim %x, %c0 : !rows

  // Two reductions and their users, on rows that fill no whole step.
  %no_rows = tensor.empty(%tokens) : !rows
  %softmax = linalg.softmax dimension(1) ins(%x : !rows) outs(%no_rows : !rows)
      -> !rows

  // A reduction whose order matters.
  %no_counts = tensor.empty(%tokens) : !counts
  %nones = linalg.fill ins(%none : i64) outs(%no_counts : !counts) -> !counts
  %no_maxima = tensor.empty(%tokens) : tensor<?xf32>
  %lows = linalg.fill ins(%lowest : f32) outs(%no_maxima : tensor<?xf32>)
      -> tensor<?xf32>
  %best:2 = linalg.generic {indexing_maps = [#all, #token, #token],
                            iterator_types = ["parallel", "reduction"]}
      ins(%x : !rows) outs(%lows, %nones : tensor<?xf32>, !counts) {
  ^bb0(%value: f32, %maximum: f32, %place: i64):
    %h = linalg.index 1 : index
    %here = arith.index_cast %h : index to i64
    %wins = arith.cmpf ogt, %value, %maximum : f32
    %new_maximum = arith.select %wins, %value, %maximum : f32
    %new_place = arith.select %wins, %here, %place : i64
    linalg.yield %new_maximum, %new_place : f32, i64
  } -> (tensor<?xf32>, !counts)

  // Booleans in memory, and a sum of 64-bit integers.
  %zeros = linalg.fill ins(%zero : f32) outs(%no_rows : !rows) -> !rows
  %signs = arith.cmpf ogt, %x, %zeros : !rows
  %positives = linalg.reduce ins(%signs : tensor<?x1100xi1>)
      outs(%ids : !counts) dimensions = [1] (%sign: i1, %count: i64) {
    %term = arith.extui %sign : i1 to i64
    %large = arith.constant 10000000000 : i64
    %step = arith.muli %term, %large : i64
    %next = arith.addi %count, %step : i64
    linalg.yield %next : i64
  }

  // Reductions over the tokens, and over everything.
  %clipped = arith.select %signs, %x, %zeros : tensor<?x1100xi1>, !rows
  %start = arith.constant dense<0.0> : tensor<1100xf32>
  %columns = linalg.reduce { arith.addf } ins(%clipped : !rows)
      outs(%start : tensor<1100xf32>) dimensions = [0]
  %doubles = arith.extf %x : !rows to tensor<?x1100xf64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %total = linalg.reduce { arith.addf } ins(%doubles : tensor<?x1100xf64>)
      outs(%one : tensor<f64>) dimensions = [0, 1]

  // A gather, which also uses a size.
  %no_embeddings = tensor.empty(%tokens) : tensor<?x24xf16>
  %embeddings = linalg.generic {indexing_maps = [#token, #all],
                                iterator_types = ["parallel", "parallel"]}
      ins(%ids : !counts) outs(%no_embeddings : tensor<?x24xf16>) {
  ^bb0(%id: i64, %unused: f16):
    %is_row = arith.cmpi sge, %id, %none : i64
    cf.assert %is_row, "negative id"
    %c10 = arith.constant 10 : index
    %index = arith.index_cast %id : i64 to index
    %shifted = arith.addi %index, %tokens : index
    %row = arith.remui %shifted, %c10 : index
    %h = linalg.index 1 : index
    %value = tensor.extract %table[%row, %h] : tensor<10x24xf16>
    linalg.yield %value : f16
  } -> tensor<?x24xf16>

  // Slices that are strided, misaligned and aligned.
  %odd = tensor.extract_slice %x[0, 1] [%tokens, 24] [1, 2]
      : !rows to tensor<?x24xf32>
  %no_transpose = tensor.empty(%tokens) : tensor<24x?xf32>
  %transpose = linalg.transpose ins(%odd : tensor<?x24xf32>)
      outs(%no_transpose : tensor<24x?xf32>) permutation = [1, 0]
  %left = tensor.extract_slice %x[0, 3] [%tokens, 16] [1, 1]
      : !rows to tensor<?x16xf32>
  %right = tensor.extract_slice %x[0, 32] [%tokens, 16] [1, 1]
      : !rows to tensor<?x16xf32>
  %tanh = math.tanh %right : tensor<?x16xf32>
  %both = tensor.concat dim(1) %left, %tanh
      : (tensor<?x16xf32>, tensor<?x16xf32>) -> tensor<?x32xf32>
  %padded = tensor.pad %both low[0, 2] high[0, 4] {
  ^bb0(%t: index, %h: index):
    tensor.yield %zero : f32
  } : tensor<?x32xf32> to tensor<?x38xf32>

  // A product with constants, of both kinds.
  %matrix = arith.constant dense_resource<matrix> : tensor<2x3xf16>
  %bias = arith.constant dense<[1.0, -2.0, 4.0]> : tensor<3xf16>
  %pairs = tensor.extract_slice %embeddings[0, 5] [%tokens, 2] [1, 1]
      : tensor<?x24xf16> to tensor<?x2xf16>
  %no_product = tensor.empty(%tokens) : tensor<?x3xf16>
  %biases = linalg.broadcast ins(%bias : tensor<3xf16>)
      outs(%no_product : tensor<?x3xf16>) dimensions = [0]
  %product = linalg.matmul ins(%pairs, %matrix : tensor<?x2xf16>, tensor<2x3xf16>)
      outs(%biases : tensor<?x3xf16>) -> tensor<?x3xf16>

  return %softmax, %best#1, %positives, %columns, %total, %embeddings,
         %transpose, %padded, %product
      : !rows, !counts, !counts, tensor<1100xf32>, tensor<f64>,
        tensor<?x24xf16>, tensor<24x?xf32>, tensor<?x38xf32>, tensor<?x3xf16>
}

// The matrix holds 1 to 6.
{-# dialect_resources: {builtin: {matrix: "0x02000000003C00400042004400450046"}} #-}
