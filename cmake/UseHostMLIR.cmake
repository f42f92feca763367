# moe_use_host_mlir(<target>...)
#
# Makes our static libraries use MLIR as the host project does, since a process
# must hold just one copy. Like upstream's mlir_target_link_libraries, it
# chooses the shared libMLIR if MLIR_LINK_MLIR_DYLIB is set.
function(moe_use_host_mlir)
  foreach(target IN LISTS ARGN)
    target_include_directories(${target} SYSTEM
                               INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
    if(MLIR_LINK_MLIR_DYLIB)
      get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
      list(TRANSFORM libraries REPLACE "^MLIR.+" MLIR)
      list(APPEND libraries LLVM)
      list(REMOVE_DUPLICATES libraries)
      set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
    endif()
  endforeach()
endfunction()
