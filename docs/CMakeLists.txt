configure_file(../cmake/GenerateReference.cmake.in GenerateReference.cmake @ONLY)
add_custom_target(moe-docs
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT_DIR=${CMAKE_CURRENT_SOURCE_DIR}"
          -P GenerateReference.cmake
  COMMENT "Updating docs/ops.md and docs/passes.md")
