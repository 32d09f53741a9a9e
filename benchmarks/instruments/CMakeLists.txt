set(PERTOKEN_PEERS "" CACHE PATH "The conda environment with the peers. bench_instruments.py sets it")
if(NOT EXISTS "${PERTOKEN_PEERS}/include/prometheus")
    return()
endif()

find_package(benchmark REQUIRED)
add_executable(bench_instruments EXCLUDE_FROM_ALL ours.cpp peers.cpp opentelemetry.cpp)
target_include_directories(bench_instruments SYSTEM PRIVATE ${PERTOKEN_PEERS}/include)
# The peers need their environment's libstdc++, which the linker finds here first.
target_link_directories(bench_instruments PRIVATE ${PERTOKEN_PEERS}/lib)
target_compile_definitions(bench_instruments PRIVATE OPENTELEMETRY_ABI_VERSION_NO=1)
target_link_libraries(bench_instruments PRIVATE
    pertoken pertoken_core benchmark::benchmark_main prometheus-cpp-core hdr_histogram
    opentelemetry_metrics opentelemetry_trace opentelemetry_resources opentelemetry_common)
