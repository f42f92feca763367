# Finds MLIR and CUDA.

string(CONCAT how_to_get_mlir
  "On Debian 12, run\n"
  "  apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools "
  "lld-22 libzstd-dev zlib1g-dev\n"
  "Elsewhere, install MLIR 22 with its static libraries and lld, and set "
  "MLIR_DIR, also in the environment, to the folder of MLIRConfig.cmake.")

# A project that embeds this one may have chosen its MLIR already.
if(NOT MLIR_INCLUDE_DIRS)
  find_package(MLIR QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  if(NOT MLIR_FOUND)
    message(FATAL_ERROR "moe-mlir needs MLIR 22, and found none. ${how_to_get_mlir}")
  endif()
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "moe-mlir needs MLIR 22, but ${MLIR_DIR} holds "
                      "${LLVM_PACKAGE_VERSION}. ${how_to_get_mlir}")
endif()
message(STATUS "Using MLIR ${LLVM_PACKAGE_VERSION} from ${MLIR_DIR}")

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)

find_package(Threads REQUIRED)

# MoEUpstream stands for all of MLIR and LLVM. A distribution's imported
# targets lead to the shared libMLIR and libLLVM, which are large and seldom
# installed where the compiler runs, so the archives are named by path. lld
# takes the members it needs, in any order. Inside a host it is empty, and our
# libraries bring the host's MLIR.
add_library(MoEUpstream INTERFACE)
if(PROJECT_IS_TOP_LEVEL)
  file(GLOB upstream_archives
       "${MLIR_INSTALL_PREFIX}/lib/libMLIR*.a" "${LLVM_LIBRARY_DIR}/libLLVM*.a")
  list(FILTER upstream_archives EXCLUDE REGEX "/lib[^/]*(Test|TableGen)[^/]*$")
  # A wheel may count on the system for zlib, but not for zstd.
  set(zstd zstd::libzstd_static)
  if(NOT TARGET ${zstd})
    set(zstd zstd::libzstd_shared)
  endif()
  target_link_libraries(MoEUpstream INTERFACE
    ${upstream_archives}
    $<TARGET_NAME_IF_EXISTS:ZLIB::ZLIB>
    $<TARGET_NAME_IF_EXISTS:${zstd}>
    Threads::Threads ${CMAKE_DL_LIBS})
endif()

if(MOE_DIALECT_ONLY)
  return()
endif()

# Of CUDA, the build needs only cuda.h, and the tests ptxas. The second suffix
# is that of NVIDIA's Python package, which pip installs for its build.
set(cuda_roots ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(MOE_CUDA_INCLUDE_DIR cuda.h
          HINTS ${cuda_roots} PATH_SUFFIXES include nvidia/cu13/include REQUIRED)
find_program(MOE_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)

file(STRINGS "${MOE_CUDA_INCLUDE_DIR}/cuda.h" cuda_version
     REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(NOT cuda_version GREATER_EQUAL 12080)
  set(old_header "${MOE_CUDA_INCLUDE_DIR}/cuda.h")
  # So that the next run searches again.
  unset(MOE_CUDA_INCLUDE_DIR CACHE)
  unset(MOE_PTXAS CACHE)
  message(FATAL_ERROR "moe-mlir needs CUDA 12.8 or later, but ${old_header} has "
                      "CUDA_VERSION ${cuda_version}. Set CUDAToolkit_ROOT, or "
                      "run scripts/demo, which installs what the build needs.")
endif()
