# The programs that test_stress.py runs: one host, with each of the engines, which are plug-ins too.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT PERTOKEN_BUILD_COMMAND OR PERTOKEN_SANITIZE)
    return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O0)
# Binding a symbol lazily takes more stack than one scene has.
add_link_options(LINKER:-z,now)

add_library(stress_host OBJECT host.c exit.cpp limits.c processes.c signals.c threads.c)

function(add_engine name source)
    add_library(stress_engine_${name} OBJECT ${source})
    target_link_libraries(stress_engine_${name} PUBLIC Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
    add_executable(stress_${name})
    target_link_libraries(stress_${name} PRIVATE stress_host stress_engine_${name})
    add_library(stress_plugin_${name} MODULE)
    target_link_libraries(stress_plugin_${name} PRIVATE stress_engine_${name})
endfunction()

add_engine(alone engine_alone.c)
add_engine(shared engine_instrumented.c pertoken)
add_engine(static engine_instrumented.c pertoken_static)
add_engine(ggml engine_ggml.c)
