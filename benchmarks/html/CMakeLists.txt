# The page's tests and its benchmark use the same made-up run.
add_executable(bench_html_run ${PROJECT_SOURCE_DIR}/tests/e2e/programs/made_up_run.cpp)
target_link_libraries(bench_html_run PRIVATE pertoken_trace)
add_executable(bench_requests_run ${PROJECT_SOURCE_DIR}/tests/e2e/programs/made_up_server.cpp)
target_link_libraries(bench_requests_run PRIVATE pertoken_trace)
