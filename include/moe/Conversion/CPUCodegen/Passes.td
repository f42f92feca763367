//===- Passes.td - Code generation for CPUs ----------------*- tablegen -*-===//

#ifndef MOE_CONVERSION_CPUCODEGEN_PASSES_TD
#define MOE_CONVERSION_CPUCODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

def CPUWidenRowsPass : Pass<"moe-cpu-widen-rows"> {
  let summary = "Widen the rows of a 16-bit grouped GEMM to f32 once";
  let description = [{
    Applies, on tensors, to each `linalg.matmul` into f32 that an `scf.forall`
    runs on slices of a 16-bit left operand. That operand is widened before the
    loop, by the op that produces it if possible, since the kernel would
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
    Applies to each `linalg.matmul` on buffers that multiplies [M, K] by
    [N, K] into f32, with K contiguous. Blocks of columns become the iterations
    of an `scf.parallel`, and each walks over its rows in blocks that stay in
    the cache. K is never split, so no sum depends on the number of threads.

    Where the matmul is all that an enclosing `scf.parallel` writes, as in a
    decomposed grouped GEMM, the columns become one more axis of that loop, so
    that threads can share one expert.
  }];
  let options = [
    Option<"columns", "columns", "unsigned", "48", "Columns in a task">,
    Option<"cacheBytes", "cache-bytes", "unsigned", "196608",
           "Bytes of the left operand in a block of rows">,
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
  let summary = "Lower matmuls to a register-blocked kernel of dot products";
  let description = [{
    Replaces the matmuls that `moe-cpu-tile-matmuls` accepts by loops over
    tiles of `rows` by `columns` dot products. Each is held in one f32 vector
    register and vectorised along K, so both operands are read where they lie,
    and 16-bit elements are widened in registers. Each tile prefetches its share
    of the next columns. The order of a sum depends on K and `lanes` alone.
  }];
  let options = [
    Option<"lanes", "lanes", "unsigned", "8",
           "f32 lanes in a vector register; a power of two">,
    Option<"rows", "rows", "unsigned", "4", "Rows in a register tile">,
    Option<"columns", "columns", "unsigned", "3", "Columns in a register tile">,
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
