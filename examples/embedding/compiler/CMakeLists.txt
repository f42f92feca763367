cmake_minimum_required(VERSION 3.25)
project(tiny LANGUAGES C CXX)

set(MOE_SOURCE "" CACHE PATH "Build moe-mlir from here, if it is not installed")

find_package(MLIR REQUIRED CONFIG)
if(MOE_SOURCE)
  set(MOE_DIALECT_ONLY ON)
  add_subdirectory("${MOE_SOURCE}" moe-mlir EXCLUDE_FROM_ALL)
else()
  find_package(MoE 0.1 REQUIRED CONFIG)
endif()

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} "${PROJECT_BINARY_DIR}")

set(LLVM_TARGET_DEFINITIONS Tiny.td)
mlir_tablegen(TinyDialect.h.inc -gen-dialect-decls)
mlir_tablegen(TinyDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(TinyOps.h.inc -gen-op-decls)
mlir_tablegen(TinyOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(TinyIncGen)

add_library(Tiny STATIC Tiny.cpp)
add_dependencies(Tiny TinyIncGen)
target_link_libraries(Tiny PUBLIC MoE::Dialect)
mlir_target_link_libraries(Tiny PUBLIC MLIRFuncDialect MLIRPass)

# Needs neither CUDA nor the kernel generator.
add_executable(tiny-opt tiny-opt.cpp)
target_link_libraries(tiny-opt PRIVATE Tiny MoE::Transforms)
mlir_target_link_libraries(tiny-opt PRIVATE MLIROptLib)

if(TARGET MoE::Compiler)
  add_executable(tiny-run tiny-run.cpp)
  target_link_libraries(tiny-run PRIVATE Tiny MoE::Compiler)
endif()
