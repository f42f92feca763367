add_subdirectory(MoEToStandard)
if(MOE_DIALECT_ONLY)
  return()
endif()

add_subdirectory(CPUCodegen)
add_subdirectory(HostToRuntime)
add_subdirectory(LinalgToGPU)
add_subdirectory(MoEToGPU)
