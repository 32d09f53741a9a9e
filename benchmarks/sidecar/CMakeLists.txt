add_executable(bench_sidecar_engine EXCLUDE_FROM_ALL engine.cpp)
target_link_libraries(bench_sidecar_engine PRIVATE pertoken)

if(EXISTS "${PERTOKEN_PEERS}/include/prometheus")
    add_executable(bench_sidecar_render EXCLUDE_FROM_ALL render.cpp)
    target_include_directories(bench_sidecar_render SYSTEM PRIVATE ${PERTOKEN_PEERS}/include)
    target_link_directories(bench_sidecar_render PRIVATE ${PERTOKEN_PEERS}/lib)
    target_link_libraries(bench_sidecar_render PRIVATE pertoken pertoken_trace prometheus-cpp-core)
endif()
