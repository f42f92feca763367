// RUN: moe-opt %s --moe-lower-collectives=target=sm_90a --split-input-file --verify-diagnostics | FileCheck %s

// The host reads each count once, and all buffers of an exchange are live together.
// CHECK-LABEL: func.func @there_and_back
// CHECK-SAME: index = 1 : i64, needs_token_counts = 0 : i64, ranks = 2 : i64, splits_tokens = 1
// CHECK-COUNT-2: call @moe.ranks.read_counts
// CHECK-COUNT-4: memref.extract_aligned_pointer_as_index
// CHECK: call @moe.ranks.ragged_all_to_all
// CHECK-NEXT: call @moe.ranks.ragged_all_to_all
// CHECK-NEXT: call @moe.ranks.exchange
// CHECK-NOT: read_counts
// CHECK: call @moe.ranks.exchange
func.func @there_and_back(%x: tensor<?xf32>, %a: tensor<2xi32>, %b: tensor<2xi32>, %n: index) {
  // expected-remark @below {{the host waits here for the counts of rows}}
  %0:2 = moe.all_to_all %x, %x counts(%a, %b) rows(%n) rank(3) rank_group([1, 3])
      : (tensor<?xf32>, tensor<?xf32>, tensor<2xi32>, tensor<2xi32>, index) -> (tensor<?xf32>, tensor<?xf32>)
  %1 = moe.all_to_all %0#0 counts(%b, %a) rows(%n) rank(3) rank_group([1, 3])
      : (tensor<?xf32>, tensor<2xi32>, tensor<2xi32>, index) -> tensor<?xf32>
  return
}

// -----

func.func @two_groups(%x: tensor<4xf32>) {
  %0 = moe.all_reduce %x rank(0) rank_group([0, 1]) : tensor<4xf32>
  // expected-error @below {{must have the 'rank' and 'rank_group' of the function's other collectives}}
  %1 = moe.all_reduce %x rank(0) rank_group([0, 2]) : tensor<4xf32>
  return
}

// -----

func.func @no_group(%n: index) {
  // expected-error @below {{needs a collective in its function}}
  %0 = moe.total_tokens %n
  return
}
