# Compiler and linker settings that hold for every target.

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# The build tree is laid out like an installation, and can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

include_directories("${PROJECT_SOURCE_DIR}/include")
include_directories(SYSTEM "${PROJECT_BINARY_DIR}/include"
                    ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections
                    -fno-semantic-interposition)

# A project that embeds this one chooses its own linker and sanitizers.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_program(MOE_LLD ld.lld HINTS "${LLVM_TOOLS_BINARY_DIR}")
if(NOT MOE_LLD)
  message(FATAL_ERROR "moe-mlir needs lld, and found none. ${how_to_get_mlir}")
endif()
cmake_path(GET MOE_LLD PARENT_PATH lld_directory)
add_link_options("-B${lld_directory}" -fuse-ld=lld
                 LINKER:--gc-sections,--as-needed)

if(MOE_SANITIZERS)
  add_compile_options(-fsanitize=${MOE_SANITIZERS} -fno-sanitize=vptr
                      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MOE_SANITIZERS})
else()
  add_link_options(LINKER:--no-undefined)
endif()
