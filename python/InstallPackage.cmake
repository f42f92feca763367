# What a wheel holds beside the Python sources and the component Shared. The
# prefix is the package's folder.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Python)
install(TARGETS _native DESTINATION .)

get_property(tools GLOBAL PROPERTY MOE_TOOLS)
add_custom_target(moe-python)
add_dependencies(moe-python _native ${tools})

if(MOE_BINARY_DIR)
  install(CODE "set(CMAKE_INSTALL_CONFIG_NAME ${moe_CMAKE_BUILD_TYPE})"
          SCRIPT "${MOE_BINARY_DIR}/cmake_install.cmake" COMPONENT Shared)
endif()
if(MOE_COMMIT)
  file(WRITE "${PROJECT_BINARY_DIR}/commit.txt" "${MOE_COMMIT}\n")
  install(FILES "${PROJECT_BINARY_DIR}/commit.txt" DESTINATION .)
endif()

# The notices of what is linked in. LLVM's licence is the same as ours.
set(licenses "${SKBUILD_METADATA_DIR}/licenses")
file(GLOB notice "${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE")
install(FILES ${notice} DESTINATION "${licenses}/nanobind")
install(FILES /usr/share/doc/libzstd-dev/copyright
        DESTINATION "${licenses}/zstd" OPTIONAL)
