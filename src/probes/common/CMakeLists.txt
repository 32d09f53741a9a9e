# What every preloaded probe needs. Each links its own copy, and so has its own state.
if(CMAKE_SYSTEM_NAME MATCHES "Linux|Darwin")
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_library(pertoken_probe_common OBJECT ${sources})
    pertoken_expose_folder(pertoken_probe_common PUBLIC)
    pertoken_compile_as_guest(pertoken_probe_common)
    target_compile_definitions(pertoken_probe_common PRIVATE PTK_IS_PROBE)
    target_link_libraries(pertoken_probe_common PRIVATE pertoken pertoken_runtime_headers pertoken_core)
endif()
