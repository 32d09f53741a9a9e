# The tests of the runtime and of the segment's reader, for another processor. Its libraries are not installed, so
# GoogleTest is built from source, fmt is used as headers, and the tests that need rapidcheck stay out.
set(PERTOKEN_GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, for a cross build")

# The library keeps its optimisation. All that is here takes longer to optimise than to run.
add_compile_options(-O0)
set(INSTALL_GTEST OFF)
add_subdirectory(${PERTOKEN_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
include(GoogleTest)

set(trace ${PROJECT_SOURCE_DIR}/src/trace)
file(GLOB reader_sources CONFIGURE_DEPENDS ${trace}/*.cpp ${trace}/live/*/*.cpp)
# These open files of every kind, and so need the compression libraries.
list(REMOVE_ITEM reader_sources ${trace}/input.cpp ${trace}/input_stream.cpp)
add_library(segment_reader STATIC ${reader_sources})
set_target_properties(segment_reader PROPERTIES UNITY_BUILD ${PERTOKEN_UNITY})
target_include_directories(segment_reader PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(segment_reader PUBLIC FMT_HEADER_ONLY)
target_link_libraries(segment_reader PUBLIC pertoken_core)

function(pertoken_add_cross_tests name)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/tests/ OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    list(FILTER sources EXCLUDE REGEX "/core/text_test.cpp$")
    add_executable(${name}_tests ${sources})
    set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${PERTOKEN_UNITY})
    target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name}_tests PRIVATE gtest_main gmock segment_reader pertoken pertoken_runtime_headers)
    gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

pertoken_add_cross_tests(core core/*.cpp)
pertoken_add_cross_tests(runtime runtime/*.cpp)
pertoken_add_cross_tests(segment trace/live_test.cpp trace/live/*.cpp)
