// RUN: moe-opt %s --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize > %t
// RUN: FileCheck %s --implicit-check-not=moe. --implicit-check-not=tensor < %t
// RUN: cat %t | %{execute-buffers} | FileCheck %s --check-prefix=RESULT

// Every op of a layer can be bufferized.
// RUN: cat %S/../Compatibility/1/ops.mlir %S/../Compatibility/1/quantization.mlir \
// RUN: | moe-opt --one-shot-bufferize=bufferize-function-boundaries \
// RUN: | not grep -E ' moe\.|tensor<'

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

// The operand is read in place and then overwritten in place, as is the result.
// CHECK-LABEL: @overwrite_after(
// CHECK-SAME:    %[[SLOTS:[^:]*]]: memref
// CHECK-NOT:     memref.copy
// CHECK:         memref.store %{{.*}}, %[[SLOTS]][
// CHECK-NOT:     memref.copy
// CHECK:         return
func.func @overwrite_after(%slots: tensor<?x2x2xf32>, %value: f32)
    -> (tensor<?x2xf32>, tensor<?x2x2xf32>) {
  %c0 = arith.constant 0 : index
  %sum = moe.combine %slots : (tensor<?x2x2xf32>) -> tensor<?x2xf32>
  %new_slots = tensor.insert %value into %slots[%c0, %c0, %c0] : tensor<?x2x2xf32>
  %c1 = arith.constant 1 : index
  %new_sum = tensor.insert %value into %sum[%c0, %c1] : tensor<?x2xf32>
  return %new_sum, %new_slots : tensor<?x2xf32>, tensor<?x2x2xf32>
}

// The op still needs the old values, and its addend stays as it was.
// CHECK-LABEL: @overwrite_before(
// CHECK:         memref.copy
func.func @overwrite_before(%slots: tensor<?x2x2xf32>, %addend: tensor<?x2xf32>, %value: f32)
    -> (tensor<?x2xf32>, tensor<?x2x2xf32>) {
  %c0 = arith.constant 0 : index
  %new_slots = tensor.insert %value into %slots[%c0, %c0, %c0] : tensor<?x2x2xf32>
  %sum = moe.combine %slots addend(%addend)
      : (tensor<?x2x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %sum, %new_slots : tensor<?x2xf32>, tensor<?x2x2xf32>
}

func.func @print(%values: tensor<?x2xf32>) {
  %unranked = tensor.cast %values : tensor<?x2xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

// RESULT{LITERAL}: [[106, 15],
// RESULT-NEXT:      [24, 28]]
// RESULT{LITERAL}: [[4, 9],
// RESULT-NEXT:      [12, 14]]
func.func @main() {
  %values = arith.constant dense<[[[1.0, 2.0], [3.0, 4.0]],
                                  [[5.0, 6.0], [7.0, 8.0]]]> : tensor<2x2x2xf32>
  %slots = tensor.cast %values : tensor<2x2x2xf32> to tensor<?x2x2xf32>
  %nine = arith.constant 9.0 : f32
  %first, %changed = call @overwrite_after(%slots, %nine)
      : (tensor<?x2x2xf32>, f32) -> (tensor<?x2xf32>, tensor<?x2x2xf32>)
  %large = arith.constant 99.0 : f32
  %c0 = arith.constant 0 : index
  %larger = tensor.insert %large into %changed[%c0, %c0, %c0] : tensor<?x2x2xf32>
  %second, %unused = call @overwrite_before(%larger, %first, %nine)
      : (tensor<?x2x2xf32>, tensor<?x2xf32>, f32) -> (tensor<?x2xf32>, tensor<?x2x2xf32>)
  call @print(%second) : (tensor<?x2xf32>) -> ()
  call @print(%first) : (tensor<?x2xf32>) -> ()
  return
}
