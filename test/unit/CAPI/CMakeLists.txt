add_moe_unittest(MoECAPITests
  CompileTest.cpp
  CPUTest.cpp
  GPUTest.cpp
  PipelineTest.cpp

  LINK_LIBS
  moe_compiler
  moe_runtime
  MoEMockDriver
  )
target_compile_definitions(MoECAPITests PRIVATE
  MOE_SOURCE_DIR="${relative_source_dir}")
