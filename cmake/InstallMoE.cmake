# Installs the libraries, tools and headers, and the CMake package MoE.

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION include
        FILES_MATCHING PATTERN "*.h" PATTERN "*.td")
install(DIRECTORY "${PROJECT_BINARY_DIR}/include/" DESTINATION include
        FILES_MATCHING PATTERN "*.h.inc" PATTERN CMakeFiles EXCLUDE)

# The shared libraries are a set of their own, since they need no MLIR.
set(package_dir lib/cmake/MoE)
get_property(libraries GLOBAL PROPERTY MOE_LIBRARIES)
install(TARGETS ${libraries} EXPORT MoEStaticTargets)
install(EXPORT MoEStaticTargets NAMESPACE MoE:: DESTINATION ${package_dir})
if(NOT MOE_DIALECT_ONLY)
  get_property(tools GLOBAL PROPERTY MOE_TOOLS)
  install(TARGETS moe_compiler moe_runtime ${tools} EXPORT MoESharedTargets)
  install(EXPORT MoESharedTargets NAMESPACE MoE:: DESTINATION ${package_dir})
endif()
if(TARGET MoEPlugin)
  install(TARGETS MoEPlugin DESTINATION lib)
endif()

list(TRANSFORM libraries REPLACE "^MoE" "MoE::" OUTPUT_VARIABLE imported_libraries)
configure_file("${CMAKE_CURRENT_LIST_DIR}/MoEConfig.cmake.in"
               cmake/MoEConfig.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(cmake/MoEConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/cmake/MoEConfig.cmake"
              "${PROJECT_BINARY_DIR}/cmake/MoEConfigVersion.cmake"
              "${CMAKE_CURRENT_LIST_DIR}/UseHostMLIR.cmake"
        DESTINATION ${package_dir})
