//===- VectorizeMatmuls.cpp - From matmuls to their CPU kernels -----------===//

#include "KernelBuilder.h"
#include "moe/Conversion/CPUCodegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::moe {
#define GEN_PASS_DEF_CPUVECTORIZEMATMULSPASS
#include "moe/Conversion/CPUCodegen/Passes.h.inc"
} // namespace mlir::moe

using namespace mlir;
using namespace mlir::moe;

namespace {

struct CPUVectorizeMatmulsPass
    : moe::impl::CPUVectorizeMatmulsPassBase<CPUVectorizeMatmulsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (!llvm::isPowerOf2_32(lanes) || rows == 0 || columns == 0 || band == 0) {
      emitError(getOperation()->getLoc())
          << "option 'lanes' must be a power of two, and 'rows', 'columns' and "
             "'band' positive";
      return signalPassFailure();
    }
    TileShape shape{lanes, rows, columns};
    for (const Matmul &matmul : findMatmuls(getOperation())) {
      if (matmul.transposed)
        emitOuterProducts(matmul, shape, band);
      else
        emitDotProducts(matmul, shape);
      matmul.op->erase();
    }
  }
};

} // namespace
