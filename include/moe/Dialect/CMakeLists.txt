set(LLVM_TARGET_DEFINITIONS MoEBase.td)
mlir_tablegen(MoEDialect.h.inc -gen-dialect-decls -dialect=moe)
mlir_tablegen(MoEDialect.cpp.inc -gen-dialect-defs -dialect=moe)

set(LLVM_TARGET_DEFINITIONS MoEAttributes.td)
mlir_tablegen(MoEEnums.h.inc -gen-enum-decls)
mlir_tablegen(MoEEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(MoEAttributes.h.inc -gen-attrdef-decls -attrdefs-dialect=moe)
mlir_tablegen(MoEAttributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=moe)

set(LLVM_TARGET_DEFINITIONS MoEInterfaces.td)
mlir_tablegen(MoEInterfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(MoEInterfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS MoEOps.td)
mlir_tablegen(MoEOps.h.inc -gen-op-decls)
mlir_tablegen(MoEOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS ParallelOps.td)
mlir_tablegen(ParallelInterfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(ParallelInterfaces.cpp.inc -gen-op-interface-defs)
mlir_tablegen(ParallelOps.h.inc -gen-op-decls)
mlir_tablegen(ParallelOps.cpp.inc -gen-op-defs)

add_moe_tablegen(MoEDialectIncGen)
