# Assembles the package in <build>/python/moe_mlir or, under pip, in a wheel.
#
# The extension needs only the C API. So this folder is also a project of its
# own, which scripts/wheel builds for another Python against MOE_BINARY_DIR.

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  load_cache("${MOE_BINARY_DIR}" READ_WITH_PREFIX moe_
             CMAKE_BUILD_TYPE CMAKE_PROJECT_VERSION)
  project(moe-mlir-python VERSION ${moe_CMAKE_PROJECT_VERSION} LANGUAGES CXX)
  include_directories(../include)
  link_directories("${MOE_BINARY_DIR}/lib")
elseif(EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python"
      CACHE FILEPATH "The Python to build the package for")
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  set(severity FATAL_ERROR)
  if(MOE_ENABLE_PYTHON STREQUAL "AUTO")
    set(severity WARNING)
  endif()
  message(${severity} "The Python package is not built: it needs Python 3.11 or "
                      "later with its headers and nanobind. Set Python_EXECUTABLE.")
  return()
endif()

# nanobind uses the stable ABI from Python 3.12, if there is this target. CMake
# has it only from 3.26, and on Linux it is the same as the other.
add_library(Python::SABIModule ALIAS Python::Module)

set(package_dir "${PROJECT_BINARY_DIR}/python/moe_mlir")
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN moe_mlir
                    Launcher.cpp Native.cpp Ranks.cpp)
target_compile_definitions(_native PRIVATE MOE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE moe_compiler moe_runtime)
# The interpreter provides Python's symbols.
target_link_options(_native PRIVATE LINKER:-z,undefs)
set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${package_dir}"
  BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  include(InstallPackage.cmake)
  return()
endif()
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/../../lib")

# Links, so that an edit to the package needs no build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/moe_mlir"
     moe_mlir/*.py moe_mlir/*.pyi moe_mlir/py.typed)
file(GLOB_RECURSE old_links "${package_dir}/*.py")
if(old_links)
  file(REMOVE ${old_links})
endif()
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY "${package_dir}/${folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/moe_mlir/${source}"
       "${package_dir}/${source}" SYMBOLIC)
endforeach()
