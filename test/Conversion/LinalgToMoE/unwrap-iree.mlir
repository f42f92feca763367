// RUN: moe-opt --allow-unregistered-dialect --moe-unwrap-iree \
// RUN:   --split-input-file --verify-diagnostics %s \
// RUN:   | FileCheck %s --implicit-check-not=util. --implicit-check-not=hal.

// CHECK: func.func @f(%[[X:.*]]: tensor<?xf32>) -> (tensor<?xf32>, tensor<2xf32>)
// CHECK: %[[W:.*]] = arith.constant dense<[1.{{.*}}, 2.{{.*}}]>
// CHECK: return %[[X]], %[[W]]
"util.global"() <{initial_value = dense<[1.0, 2.0]> : tensor<2xf32>, sym_name = "w"}> : () -> ()
"util.func"() <{sym_name = "f$async"}> ({
// expected-warning @below {{input 0 of 'f' is never read, and is left out of the signature}}
^bb0(%unused: !hal.buffer_view, %buffer: !hal.buffer_view, %wait: !hal.fence, %signal: !hal.fence):
  %size = "hal.buffer_view.dim"(%buffer) <{index = 0 : index}> : (!hal.buffer_view) -> index
  %x = "hal.tensor.import"(%buffer, %size, %wait) : (!hal.buffer_view, index, !hal.fence) -> tensor<?xf32>
  %w = "util.global.load"() <{global = @w}> : () -> tensor<2xf32>
  %done:2 = "hal.tensor.barrier"(%x, %w, %signal)
      : (tensor<?xf32>, tensor<2xf32>, !hal.fence) -> (tensor<?xf32>, tensor<2xf32>)
  %0 = "hal.tensor.export"(%done#0, %size) : (tensor<?xf32>, index) -> !hal.buffer_view
  %1 = "hal.tensor.export"(%done#1) : (tensor<2xf32>) -> !hal.buffer_view
  "util.return"(%0, %1) : (!hal.buffer_view, !hal.buffer_view) -> ()
}) : () -> ()

// -----

"util.func"() <{sym_name = "scalar$async"}> ({
^bb0(%count: i64, %wait: !hal.fence, %signal: !hal.fence):
  // expected-error @below {{cannot compile this use of an argument by 'arith.addi'}}
  %twice = arith.addi %count, %count : i64
  "util.return"() : () -> ()
}) : () -> ()
