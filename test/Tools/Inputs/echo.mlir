// Functions that return their inputs, to show what was read.

func.func @one(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  return %x : tensor<?x3xf32>
}

func.func @many(%b: tensor<3xbf16>, %h: tensor<2x3x2xf16>, %i: tensor<2xi32>,
                %l: tensor<i64>)
    -> (tensor<3xbf16>, tensor<2x3x2xf16>, tensor<2xi32>, tensor<i64>) {
  return %b, %h, %i, %l
      : tensor<3xbf16>, tensor<2x3x2xf16>, tensor<2xi32>, tensor<i64>
}

func.func @bytes(%codes: tensor<3xf8E4M3FN>, %scales: tensor<2xf8E8M0FNU>)
    -> (tensor<3xf8E4M3FN>, tensor<2xf8E8M0FNU>) {
  return %codes, %scales : tensor<3xf8E4M3FN>, tensor<2xf8E8M0FNU>
}
