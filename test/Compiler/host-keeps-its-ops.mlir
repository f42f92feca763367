// A host that lowers the rest itself runs only the conversion of the moe ops.

// RUN: moe-opt %s -allow-unregistered-dialect -moe-fuse -convert-moe-to-gpu \
// RUN: | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: moe-opt %s -allow-unregistered-dialect -moe-fuse -moe-decompose \
// RUN: | FileCheck %s --check-prefixes=CHECK,CPU

// CHECK-LABEL: func @layer(
// CHECK-SAME:    !host.state) -> tensor<?x8xbf16>
// CHECK:       %[[SLOTS:.*]] = "host.experts"
// CHECK:       math.exp %{{.*}} : tensor<?x2xf32>
// GPU:         bufferization.to_buffer %[[SLOTS]]
// GPU:         gpu.launch_func @moe_combine
// GPU:         %[[SUM:.*]] = bufferization.to_tensor
// CPU:         linalg.generic {{.*}} %[[SLOTS]]
// CPU:         %[[SUM:.*]] = linalg.generic
// CHECK:       %[[Y:.*]] = linalg.abs ins(%[[SUM]]
// CHECK:       "host.record"(%[[Y]],
func.func @layer(%logits: tensor<?x2xf32>, %state: !host.state) -> tensor<?x8xbf16> {
  %slots = "host.experts"(%state) : (!host.state) -> tensor<?x2x8xbf16>
  %weights = math.exp %logits : tensor<?x2xf32>
  %sum = moe.combine %slots, %weights : (tensor<?x2x8xbf16>, tensor<?x2xf32>) -> tensor<?x8xbf16>
  %y = linalg.abs ins(%sum : tensor<?x8xbf16>) outs(%sum : tensor<?x8xbf16>) -> tensor<?x8xbf16>
  "host.record"(%y, %state) : (tensor<?x8xbf16>, !host.state) -> ()
  return %y : tensor<?x8xbf16>
}
