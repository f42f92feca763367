cmake_minimum_required(VERSION 3.25)
# The source is C, but MLIR's static libraries need the C++ linker.
project(moe-from-c LANGUAGES C CXX)

find_package(MoE 0.1 REQUIRED CONFIG)

add_executable(from-c main.c)
target_link_libraries(from-c PRIVATE
  MLIRCAPIIR MoE::Registration MoE::moe_compiler)
