// RUN: moe-opt %s --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   --convert-linalg-to-loops | FileCheck %s

// The upstream dialects come with their passes and interface models.

// CHECK-LABEL: func @fill
// CHECK: scf.for
// CHECK: memref.store
func.func @fill(%value: f32, %init: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.fill ins(%value : f32) outs(%init : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
