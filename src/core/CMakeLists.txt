file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pertoken_core_objects OBJECT ${sources})
pertoken_expose_folder(pertoken_core_objects PUBLIC)
pertoken_compile_as_guest(pertoken_core_objects)

add_library(pertoken_core STATIC)
target_link_libraries(pertoken_core PUBLIC pertoken_core_objects)
