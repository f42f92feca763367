# Installs the libraries, tools and headers, and the CMake package MoE.
#
# The component Shared needs no MLIR, and is what a wheel holds. Static adds
# what a host with its own MLIR uses.

set(package_dir lib/cmake/MoE)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Static)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION include
        FILES_MATCHING PATTERN "*.h" PATTERN "*.td")
install(DIRECTORY "${PROJECT_BINARY_DIR}/include/" DESTINATION include
        FILES_MATCHING PATTERN "*.h.inc" PATTERN CMakeFiles EXCLUDE)
get_property(libraries GLOBAL PROPERTY MOE_LIBRARIES)
install(TARGETS ${libraries} EXPORT MoEStaticTargets)
install(EXPORT MoEStaticTargets NAMESPACE MoE:: DESTINATION ${package_dir})
install(FILES "${CMAKE_CURRENT_LIST_DIR}/UseHostMLIR.cmake"
        DESTINATION ${package_dir})
if(TARGET MoEPlugin)
  install(TARGETS MoEPlugin DESTINATION lib)
endif()

if(NOT MOE_DIALECT_ONLY)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Shared)
  get_property(tools GLOBAL PROPERTY MOE_TOOLS)
  install(TARGETS moe_compiler moe_runtime ${tools} EXPORT MoESharedTargets)
  install(EXPORT MoESharedTargets NAMESPACE MoE:: DESTINATION ${package_dir})
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/moe-c" DESTINATION include
          PATTERN Dialect.h EXCLUDE)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/moe/Runtime"
          DESTINATION include/moe)
endif()

list(TRANSFORM libraries REPLACE "^MoE" "MoE::" OUTPUT_VARIABLE imported_libraries)
configure_file("${CMAKE_CURRENT_LIST_DIR}/MoEConfig.cmake.in"
               cmake/MoEConfig.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(cmake/MoEConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/cmake/MoEConfig.cmake"
              "${PROJECT_BINARY_DIR}/cmake/MoEConfigVersion.cmake"
        DESTINATION ${package_dir})
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE.txt" DESTINATION share/doc/moe-mlir)
