# A plugin must share mlir-opt's copy of MLIR, and so needs the shared libMLIR.
if(NOT TARGET MLIR OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_library(MoEPlugin MODULE Plugin.cpp)
set_target_properties(MoEPlugin PROPERTIES PREFIX "")
target_compile_definitions(MoEPlugin PRIVATE MOE_VERSION="${PROJECT_VERSION}")
target_compile_options(MoEPlugin PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(MoEPlugin PRIVATE MoECompiler MLIR LLVM)
