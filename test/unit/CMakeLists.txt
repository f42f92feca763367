# Found, not listed: nothing would notice a suite that was left off a list.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH directory)
  add_subdirectory("${directory}")
endforeach()
