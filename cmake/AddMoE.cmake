# Functions that declare the project's libraries, tools and unit tests.

# Stands for every header that TableGen writes.
add_custom_target(moe-headers)

# add_moe_tablegen(<target>)
#
# Ends a list of mlir_tablegen() calls. Every library waits for their output.
function(add_moe_tablegen target)
  add_public_tablegen_target(${target})
  add_dependencies(moe-headers ${target})
endfunction()

# add_moe_passes(<Name>)
#
# Generates Passes.h.inc, with register<Name>Passes(), from Passes.td.
function(add_moe_passes name)
  set(LLVM_TARGET_DEFINITIONS Passes.td)
  mlir_tablegen(Passes.h.inc -gen-pass-decls -name ${name})
  add_moe_tablegen(${name}PassIncGen)
endfunction()

# add_moe_library(<name> <source>... [DEPENDS <target>...] [LINK_LIBS <lib>...])
#
# Adds a static library that becomes part of libmoe_compiler. LINK_LIBS names
# the project's own libraries; MLIR and LLVM are implied.
function(add_moe_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPENDS;LINK_LIBS")
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  add_dependencies(${name} moe-headers ${ARG_DEPENDS})
  target_compile_options(${name} PRIVATE -fno-exceptions -fno-rtti)
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS} MoEUpstream)
  set_property(GLOBAL APPEND PROPERTY MOE_LIBRARIES ${name})
endfunction()

# add_moe_tool(<name> <source>...)
#
# Adds a program whose work is done by an entry point of libmoe_compiler.
function(add_moe_tool name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE moe_compiler)
  set_property(GLOBAL APPEND PROPERTY MOE_TOOLS ${name})
endfunction()

# add_moe_unittest(<name> <source>... [LINK_LIBS <lib>...])
#
# Adds a GoogleTest program. lit finds it by its name, which ends in "Tests".
function(add_moe_unittest name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "LINK_LIBS")
  if(NOT name MATCHES "Tests$")
    message(FATAL_ERROR "The name of unit test ${name} must end in 'Tests'")
  endif()
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/unit")
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
  target_link_libraries(${name} PRIVATE ${ARG_LINK_LIBS} GTest::gtest_main)
  add_dependencies(moe-unit-tests ${name})
endfunction()
