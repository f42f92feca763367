// DEFINE: %{run} = moe-opt %s --moe-partition="rank=2 rank-group=0,2,5 strategy
// RUN: %{run}=all-reduce placement=round-robin" | FileCheck %s --check-prefix=REDUCE
// RUN: %{run}=all-gather" --moe-hoist-quantization | FileCheck %s --check-prefix=GATHER
// RUN: %{run}=all-to-all" --moe-hoist-quantization | FileCheck %s --check-prefix=RAGGED
// RUN: %{run}=all-to-all max-tokens=4" | FileCheck %s --check-prefix=FIXED
// RUN: %{run}=tensor" | FileCheck %s --check-prefix=TENSOR

// RUN: not %{run}=ring" 2>&1 | FileCheck %s --check-prefix=STRATEGY
// STRATEGY: expected 'strategy' to be {{.*}}, but got 'ring'
// RUN: not %{run}=tensor max-tokens=4" 2>&1 | FileCheck %s --check-prefix=MISFIT
// MISFIT: the strategy tensor takes no 'max-tokens'
// RUN: not %{run}=all-reduce tensor-ranks=2" 2>&1 | FileCheck %s --check-prefix=PARTS
// PARTS: expected 'tensor-ranks' to divide the 3 ranks, but got 2
// RUN: not %{run}=all-reduce placement=0,1" 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: has 5 experts, but 'placement' has 2 entries
// RUN: not %{run}=all-reduce placement=0,1,0,1,0" 2>&1 | FileCheck %s --check-prefix=IDLE
// IDLE: would leave rank 5 none of its 5 experts
// RUN: not %{run}=branch" 2>&1 | FileCheck %s --check-prefix=NOTHING
// NOTHING: nothing to partition: no public function has a 'moe.branch_parallel'

// REDUCE: tensor<2x384x128xf8E4M3FN> {moe.shard = [array<i64: 1, 2, 4, 5>, array<i64>, array<i64>]}
// REDUCE: %[[MAP:.*]] = arith.constant dense<[-1, 0, -1, -1, 1]>
// REDUCE: %[[PART:.*]] = moe.dispatch_ffn_combine {{.*}} expert_map(%[[MAP]])
// REDUCE: moe.all_reduce %[[PART]] rank(2) rank_group([0, 2, 5])

// GATHER: %[[CODES:.*]], %[[SCALES:.*]] = moe.quantize %arg0 format(fp8_group128)
// GATHER: %[[ALL:.*]]:4 = moe.all_gather %arg1, %[[CODES]], %[[SCALES]], %arg2
// GATHER: %[[PART:.*]] = moe.dispatch_ffn_combine %[[ALL]]#1, %[[ALL]]#0 weights(%[[ALL]]#3)
// GATHER-SAME: input_format(fp8_group128, %[[ALL]]#2)
// GATHER: moe.reduce_scatter %[[PART]]

// RAGGED: %[[SENT:.*]] = moe.count_tokens
// RAGGED: %[[RECEIVED:.*]] = moe.all_to_all %[[SENT]]
// RAGGED: moe.quantize
// RAGGED: moe.all_to_all {{.*}} counts(%[[SENT]], %[[RECEIVED]]) {{.*}} tensor<?x128xf8E4M3FN>
// RAGGED: %[[PART:.*]] = moe.dispatch_ffn_combine
// RAGGED: moe.all_to_all %[[PART]] counts(%[[RECEIVED]], %[[SENT]])
// RAGGED: moe.unpermute
// RAGGED: moe.combine

// FIXED: cf.assert {{.*}} "this rank has more tokens than max-tokens=4"
// FIXED: moe.permute %arg0, {{.*}} num_experts(3) capacity(4) padded
// FIXED-NOT: counts(
// FIXED: moe.all_to_all {{.*}} tensor<12x128xbf16>
// FIXED-NOT: counts(

// Columns 64 to 128 of gate and up, which begin in the middle of a block.
// TENSOR: tensor<5x128x128xf8E4M3FN> {moe.shard = [array<i64>, array<i64: 64, 128, 256, 320>, array<i64>]}
// TENSOR-SAME: tensor<5x128x64xbf16> {moe.shard = [array<i64>, array<i64>, array<i64: 64, 128>]}
// TENSOR-SAME: tensor<5x2x1xf32> {moe.shard = [array<i64>, array<i64: 0, 1, 2, 3>, array<i64>]}
// TENSOR: w_gate_up_format(fp8_block128, offset = [64, 0], row_parts = 2,
// TENSOR: moe.all_reduce
func.func @layer(%x: tensor<?x128xbf16>, %ids: tensor<?x2xi32>, %weights: tensor<?x2xf32>,
    %gate_up: tensor<5x384x128xf8E4M3FN>, %down: tensor<5x128x192xbf16>,
    %scales: tensor<5x4x1xf32>) -> tensor<?x128xbf16> {
  %y = moe.dispatch_ffn_combine %x, %ids weights(%weights) experts(%gate_up, %down)
      input_format(fp8_group128) w_gate_up_format(fp8_block128, row_parts = 2, %scales)
      : (tensor<?x128xbf16>, tensor<?x2xi32>, tensor<?x2xf32>, tensor<5x384x128xf8E4M3FN>,
         tensor<5x128x192xbf16>, tensor<5x4x1xf32>) -> tensor<?x128xbf16> {
  ^bb0(%gate: f32, %up: f32):
    %product = arith.mulf %gate, %up : f32
    moe.yield %product : f32
  }
  return %y : tensor<?x128xbf16>
}
