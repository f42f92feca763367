# Relative, so that the build tree can move with the sources.
cmake_path(RELATIVE_PATH PROJECT_SOURCE_DIR
           BASE_DIRECTORY "${PROJECT_BINARY_DIR}/test/unit"
           OUTPUT_VARIABLE relative_source_dir)

# Found, not listed: nothing would notice a suite that was left off a list.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH directory)
  add_subdirectory("${directory}")
endforeach()
