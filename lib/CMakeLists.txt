add_moe_subdirectories()

# The one place where MLIR and LLVM are linked. Only the C API and the tools'
# entry points are exported, so a process may also hold another LLVM.
get_property(libraries GLOBAL PROPERTY MOE_LIBRARIES)
add_library(moe_compiler SHARED)
foreach(library IN LISTS libraries)
  target_sources(moe_compiler PRIVATE $<TARGET_OBJECTS:${library}>)
endforeach()
target_link_libraries(moe_compiler PRIVATE ${libraries})
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/moe_compiler.map")
target_link_options(moe_compiler PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(moe_compiler PROPERTIES LINK_DEPENDS "${exports}")
