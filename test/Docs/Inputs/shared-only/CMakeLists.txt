cmake_minimum_required(VERSION 3.25)
project(shared-only LANGUAGES C)

set(CMAKE_DISABLE_FIND_PACKAGE_MLIR ON)
find_package(MoE REQUIRED CONFIG COMPONENTS Shared)

add_custom_command(OUTPUT combine.o COMMAND MoE::moe-compile
  "${TESTS}/Compiler/Inputs/combine.mlir" --target=cpu --emit=obj -o combine.o)
add_executable(combine "${TESTS}/Compiler/ahead-of-time.c" combine.o)
target_include_directories(combine PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(combine PRIVATE MoE::moe_runtime m)
