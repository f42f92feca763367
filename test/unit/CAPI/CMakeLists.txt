add_moe_unittest(MoECAPITests
  CompileTest.cpp
  CPUTest.cpp
  GPUTest.cpp

  LINK_LIBS
  moe_compiler
  moe_runtime
  MoEMockDriver
  )
# Relative, so that the build tree can move with the sources.
cmake_path(RELATIVE_PATH PROJECT_SOURCE_DIR
           BASE_DIRECTORY "${PROJECT_BINARY_DIR}/test/unit"
           OUTPUT_VARIABLE source_dir)
target_compile_definitions(MoECAPITests PRIVATE MOE_SOURCE_DIR="${source_dir}")
