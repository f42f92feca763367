// RUN: moe-opt %s --split-input-file --moe-plan-workspace --canonicalize --cse --verify-diagnostics \
// RUN:   | FileCheck %s

func.func private @step(memref<100xf32>, memref<100xf32>)

// The third buffer takes the first one's place, and 400 bytes round up to 512.

// CHECK-LABEL: func.func @reuse(%{{.*}}: memref<100xf32>,
// CHECK-SAME:    %[[SPACE:.*]]: memref<?xi8>) attributes {moe.workspace = @reuse.workspace}
// CHECK:         %[[A:.*]] = memref.view %[[SPACE]][%c0][]
// CHECK:         %[[B:.*]] = memref.view %[[SPACE]][%c512][]
// CHECK:         call @step(%[[A]], %[[B]])
// CHECK:         call @step(%[[B]], %[[A]])
// CHECK-NOT:     memref.dealloc
// CHECK:       func.func private @reuse.workspace(%{{.*}}: memref<100xf32>) -> index
// CHECK:         return %c1024
func.func @reuse(%x: memref<100xf32>) {
  %a = memref.alloc() : memref<100xf32>
  %b = memref.alloc() : memref<100xf32>
  %c = memref.alloc() : memref<100xf32>
  call @step(%x, %a) : (memref<100xf32>, memref<100xf32>) -> ()
  call @step(%a, %b) : (memref<100xf32>, memref<100xf32>) -> ()
  call @step(%b, %c) : (memref<100xf32>, memref<100xf32>) -> ()
  memref.dealloc %c : memref<100xf32>
  return
}

// -----

func.func private @encode(index) -> i64
func.func private @launch(i64, memref<64xf32>)

// CHECK-LABEL: func.func private @an_address_keeps_a_buffer_alive.workspace(
// CHECK:         return %c512
func.func @an_address_keeps_a_buffer_alive() {
  %a = memref.alloc() : memref<64xf32>
  %address = memref.extract_aligned_pointer_as_index %a : memref<64xf32> -> index
  %map = call @encode(%address) : (index) -> i64
  %b = memref.alloc() : memref<64xf32>
  call @launch(%map, %b) : (i64, memref<64xf32>) -> ()
  return
}

// -----

func.func private @use(memref<?x64xf32>)

// CHECK-LABEL: func.func private @only_if_reached.workspace(
// CHECK-SAME:    %[[X:[^:]*]]: memref<?xf32>) -> index
// CHECK:         %[[ROWS:.*]] = memref.dim %[[X]]
// CHECK:         %[[FEW:.*]] = arith.cmpi slt, %[[ROWS]], %c16
// CHECK:         %[[SIZE:.*]] = scf.if %[[FEW]]
// CHECK:           arith.muli %[[ROWS]], %c256
// CHECK:         } else {
// CHECK:           scf.yield %c0
// CHECK:         return %[[SIZE]]
func.func @only_if_reached(%x: memref<?xf32>, %y: memref<?xf32> {moe.output}) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %rows = memref.dim %x, %c0 : memref<?xf32>
  %few = arith.cmpi slt, %rows, %c16 : index
  scf.if %few {
    %a = memref.alloc(%rows) : memref<?x64xf32>
    func.call @use(%a) : (memref<?x64xf32>) -> ()
  }
  return
}

// -----

func.func private @use(memref<?x64xf32>)

// CHECK-LABEL: func.func @bounded_for_each_thread(
// CHECK:         scf.parallel
// CHECK:           %[[THREAD:.*]] = func.call @moe.thread_index()
// CHECK:           %[[OFFSET:.*]] = arith.muli %[[THREAD]], %c2048
// CHECK:           memref.view %{{.*}}[%[[OFFSET]]]
// CHECK:       func.func private @bounded_for_each_thread.workspace(
// CHECK:         %[[THREADS:.*]] = call @moe.thread_count()
// CHECK:         arith.muli %[[THREADS]], %c2048
func.func @bounded_for_each_thread() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i) = (%c0) to (%c100) step (%c8) {
    %rows = affine.min affine_map<(i) -> (8, 100 - i)>(%i)
    %tile = memref.alloc(%rows) : memref<?x64xf32>
    func.call @use(%tile) : (memref<?x64xf32>) -> ()
  }
  return
}

// -----

func.func private @use(memref<?xf32>)

func.func @size_from_data(%count: memref<index>) {
  %size = memref.load %count[] : memref<index>
  // expected-error @+1 {{the size of this buffer must follow from the shapes}}
  %a = memref.alloc(%size) : memref<?xf32>
  call @use(%a) : (memref<?xf32>) -> ()
  return
}

// -----

func.func @carried(%x: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %last = scf.for %i = %c0 to %c4 step %c1 iter_args(%previous = %x) -> memref<4xf32> {
    // expected-error @+1 {{this buffer outlives the iteration}}
    %next = memref.alloc() : memref<4xf32>
    memref.copy %previous, %next : memref<4xf32> to memref<4xf32>
    scf.yield %next : memref<4xf32>
  }
  return
}
