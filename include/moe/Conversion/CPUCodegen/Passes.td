//===- Passes.td - Code generation for CPUs ----------------*- tablegen -*-===//

#ifndef MOE_CONVERSION_CPUCODEGEN_PASSES_TD
#define MOE_CONVERSION_CPUCODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

def CPUWidenRowsPass : Pass<"moe-cpu-widen-rows"> {
  let summary = "Widen the rows of a 16-bit GEMM to f32 once";
  let description = [{
    Applies, on tensors, to each `linalg.matmul` into f32 whose left operand is
    a 16-bit tensor from outside all loops, or a slice of one. That tensor is
    widened once, by the op that produces it if possible, since the kernel would
    otherwise widen it again for every few columns. The weights stay as they
    are, and no result changes.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def CPUTileMatmulsPass : Pass<"moe-cpu-tile-matmuls"> {
  let summary = "Split matmuls into tasks for threads and blocks for the cache";
  let description = [{
    Applies to each `linalg.matmul` on buffers that multiplies [M, K] by [N, K]
    or by transposed weights [K, N] into f32, with contiguous last axes. Blocks
    of columns, and blocks of rows that stay in the cache, become the iterations
    of an `scf.parallel`. K is never split, so no sum depends on the number of
    threads.

    Where the matmul is all that an enclosing `scf.parallel` writes, as in a
    decomposed grouped GEMM, the columns become one more axis of that loop, so
    that threads can share one expert. Each task then walks over its rows.
  }];
  let options = [
    Option<"columns", "columns", "unsigned", "48", "Columns in a task">,
    Option<"transposedColumns", "transposed-columns", "unsigned", "384",
           "Columns in a task, for transposed weights">,
    Option<"cacheBytes", "cache-bytes", "unsigned", "196608",
           "Bytes in a block of rows: of the left operand or, for transposed "
           "weights, of the sums">,
    Option<"rowMultiple", "row-multiple", "unsigned", "4",
           "The rows in a block are a multiple of this">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
}

def CPUVectorizeMatmulsPass : Pass<"moe-cpu-vectorize-matmuls"> {
  let summary = "Lower matmuls to register-blocked kernels";
  let description = [{
    Replaces the matmuls that `moe-cpu-tile-matmuls` accepts by loops over
    tiles of `rows` by `columns` f32 vector registers. Both operands are read
    where they lie, 16-bit elements are widened in registers, and the weights
    that come next are prefetched.

    For weights [N, K], a register holds one dot product, vectorised along K;
    the order of a sum depends on K and `lanes` alone. For weights [K, N], it
    holds `lanes` columns, and K is summed in runs of `band`; the order depends
    on K and `band` alone.
  }];
  let options = [
    Option<"lanes", "lanes", "unsigned", "8",
           "f32 lanes in a vector register; a power of two">,
    Option<"rows", "rows", "unsigned", "4", "Rows in a register tile">,
    Option<"columns", "columns", "unsigned", "3", "Columns in a register tile">,
    Option<"band", "band", "unsigned", "16",
           "Rows of transposed weights that are read together">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect",
  ];
}

def CPULowerToLoopsPass : Pass<"moe-cpu-lower-to-loops"> {
  let summary = "Lower linalg ops and copies to threaded loops";
  let description = [{
    Replaces each structured `linalg` op on buffers, and each `memref.copy`, by
    a loop nest. Its leading parallel loops become one `scf.parallel`, unless
    the op is inside one already. Reductions keep their order. The innermost
    loop stays sequential, and inputs that do not vary along it are loaded
    before it, which lets LLVM vectorise it.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
}

def CPUKeepLoopsRolledPass : Pass<"moe-cpu-keep-loops-rolled"> {
  let summary = "Ask LLVM not to unroll any `scf.for`";
  let description = [{
    The matmul kernel is unrolled as far as the registers allow, and the other
    loops are bound by memory. Unrolling them again would double the time that
    LLVM takes. They are still vectorised.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def CPUExpandArithmeticPass
    : Pass<"moe-cpu-expand-arithmetic", "::mlir::ModuleOp"> {
  let summary = "Reduce arith and math to what LLVM and libm provide";
  let description = [{
    Computes on 16-bit floats in f32, rounding after each op, and converts
    between bf16 and f32 with integer ops, so that the code needs no helpers
    from a compiler's runtime library. Functions that LLVM lacks, or that
    upstream lowers with a loss of accuracy (`expm1`, `log1p`), call libm.

    Floats other than bf16, f16, f32 and f64, integers of more than 64 bits and
    directed rounding are errors.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect",
    "::mlir::vector::VectorDialect",
  ];
}

def CPUBF16AsI16Pass : Pass<"moe-cpu-bf16-as-i16"> {
  let summary = "Move bf16 values as integers";
  let description = [{
    Replaces the type bf16 by i16 in the LLVM dialect, after
    `moe-cpu-expand-arithmetic` has removed all arithmetic on it. LLVM would
    widen a bf16 that merely crosses a branch, and call `__truncsfbf2` to round
    it back, which many C programs lack.
  }];
}

#endif // MOE_CONVERSION_CPUCODEGEN_PASSES_TD
