// Two kernels and their launches, in the form that convert-moe-to-gpu gives.
module attributes {gpu.container_module} {
  gpu.module @first [#nvvm.target<O = 3, chip = "sm_90a", features = "+ptx87">] {
    llvm.mlir.global external @shared() {addr_space = 3 : i32} : !llvm.array<0 x i8>
    llvm.func @copy(%from: !llvm.ptr<1>, %to: !llvm.ptr<1>, %count: i64)
        attributes {gpu.kernel, nvvm.kernel} {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>
      scf.for %i = %zero to %count step %one : i64 {
        %source = llvm.getelementptr %from[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
        %target = llvm.getelementptr %to[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
        %value = llvm.load %source : !llvm.ptr<1> -> f32
        llvm.store %value, %shared : f32, !llvm.ptr<3>
        llvm.store %value, %target : f32, !llvm.ptr<1>
      }
      llvm.return
    }
  }

  gpu.module @second [#nvvm.target<O = 3, chip = "sm_90a", features = "+ptx87">] {
    llvm.mlir.global external @shared() {addr_space = 3 : i32} : !llvm.array<0 x i8>
    llvm.func @fill(
        %map: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<16 x i64>, nvvm.grid_constant},
        %to: !llvm.ptr<1>, %value: f32) attributes {gpu.kernel, nvvm.kernel} {
      %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>
      nvvm.prefetch tensormap, %map : !llvm.ptr
      llvm.store %value, %shared : f32, !llvm.ptr<3>
      llvm.store %value, %to : f32, !llvm.ptr<1>
      llvm.return
    }
  }

  func.func private @moe_multiprocessor_count() -> index
  func.func private @moe_encode_tensor_map_2d(index, index, index, index, index, index, index)
      -> !llvm.array<16 x i64>

  // Copies %x to a temporary, and returns %x beside what the second kernel
  // writes. That one runs only for more than 4 rows.
  func.func @launches(%x: tensor<?x32xf32>) -> (tensor<?x32xf32>, tensor<?x32xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    %rows = tensor.dim %x, %c0 : tensor<?x32xf32>
    %input = bufferization.to_buffer %x read_only : tensor<?x32xf32> to memref<?x32xf32>
    %temporary = memref.alloc(%rows) : memref<?x32xf32>
    %result = memref.alloc(%rows) : memref<?x32xf32>

    %elements = arith.muli %rows, %c32 : index
    %count = arith.index_cast %elements : index to i64
    %small = arith.constant 4 : i32
    gpu.launch_func @first::@copy blocks in (%rows, %c1, %c1) threads in (%c32, %c1, %c1)
        dynamic_shared_memory_size %small
        args(%input : memref<?x32xf32>, %temporary : memref<?x32xf32>, %count : i64)

    %address = memref.extract_aligned_pointer_as_index %temporary : memref<?x32xf32> -> index
    %map = func.call @moe_encode_tensor_map_2d(%address, %c4, %c32, %rows, %c128, %c32, %c8)
        : (index, index, index, index, index, index, index) -> !llvm.array<16 x i64>
    %many = arith.cmpi sgt, %rows, %c4 : index
    scf.if %many {
      %blocks = func.call @moe_multiprocessor_count() : () -> index
      %large = arith.constant 200000 : i32
      %value = arith.constant 1.5 : f32
      gpu.launch_func @second::@fill clusters in (%c2, %c1, %c1)
          blocks in (%blocks, %c1, %c1) threads in (%c128, %c1, %c1)
          dynamic_shared_memory_size %large
          args(%map : !llvm.array<16 x i64>, %result : memref<?x32xf32>, %value : f32)
          {moe.overlap}
    }
    %y = bufferization.to_tensor %result restrict writable : memref<?x32xf32> to tensor<?x32xf32>
    return %y, %x : tensor<?x32xf32>, tensor<?x32xf32>
  }
}
