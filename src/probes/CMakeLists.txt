# Each probe decides for itself whether it can be built here, and says so.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
if(APPLE)
    list(FILTER lists INCLUDE REGEX "/(common|ggml|metal|mlx)/CMakeLists.txt$")
endif()
foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
