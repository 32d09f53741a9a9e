# libFuzzer targets for the three readers. Other builds compile none of them, but list them for the linter.
if(NOT PERTOKEN_SANITIZE MATCHES "fuzzer")
    set(unbuilt EXCLUDE_FROM_ALL)
endif()

add_library(fuzz_harness OBJECT ${unbuilt} consumers.cpp harness.cpp well_formed.cpp)
target_include_directories(fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_harness PUBLIC pertoken_output simdjson::simdjson)
# Only the product's branches should steer the search, and only its faults are sought.
target_compile_options(fuzz_harness PUBLIC -O0 "$<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link,undefined>")

foreach(reader recording segment trace)
    add_executable(${reader}_fuzzer ${unbuilt} ${reader}_fuzzer.cpp)
    target_link_libraries(${reader}_fuzzer PRIVATE fuzz_harness)
    target_link_options(${reader}_fuzzer PRIVATE -fsanitize=fuzzer)
    set_target_properties(${reader}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_sources(segment_fuzzer PRIVATE segment_seeds.cpp)
