add_executable(bench_client client.c)
target_link_libraries(bench_client PRIVATE cxclient)
set_target_properties(bench_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(bench_repeat jobs/repeat.c)
target_link_libraries(bench_repeat PRIVATE cxclient)
set_target_properties(bench_repeat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
