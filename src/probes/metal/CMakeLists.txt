add_subdirectory(attach)

# A library that an engine links and calls. Elsewhere, tests/metal builds these sources against a stand-in device.
if(NOT APPLE)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pertoken_metal SHARED ${sources})
add_library(pertoken::metal ALIAS pertoken_metal)
pertoken_compile_as_guest(pertoken_metal)
pertoken_expose_folder(pertoken_metal PRIVATE)
target_link_libraries(pertoken_metal
    PUBLIC pertoken
    PRIVATE pertoken_runtime_headers pertoken_core objc "-framework Metal")
set_target_properties(pertoken_metal PROPERTIES OUTPUT_NAME pertoken-metal EXPORT_NAME metal SOVERSION 1)
install(TARGETS pertoken_metal EXPORT pertoken-targets)
message(STATUS "pertoken: the Metal back end is in")
