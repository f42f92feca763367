// An op leaves a loop only if it is defined whatever its dynamic sizes are.

// RUN: moe-opt %s --loop-invariant-code-motion | FileCheck %s

func.func private @use(tensor<?x2xi32>, tensor<?x8xf32>)

// CHECK-LABEL: @hoist
// CHECK-NEXT:    moe.topk_gating
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      moe.combine
func.func @hoist(%logits: tensor<?x4xf32>, %slots: tensor<?x2x8xf32>,
                 %from: index, %to: index, %step: index) {
  scf.for %i = %from to %to step %step {
    %weights, %ids = moe.topk_gating %logits k(2)
        : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
    // The loop might be empty just when the token counts differ.
    %y = moe.combine %slots, %weights
        : (tensor<?x2x8xf32>, tensor<?x2xf32>) -> tensor<?x8xf32>
    func.call @use(%ids, %y) : (tensor<?x2xi32>, tensor<?x8xf32>) -> ()
  }
  return
}
