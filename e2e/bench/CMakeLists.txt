find_package(benchmark REQUIRED)
add_executable(kferry-admission-bench EXCLUDE_FROM_ALL admission_bench.cpp)
target_link_libraries(kferry-admission-bench PRIVATE admission benchmark::benchmark)
set_target_properties(kferry-admission-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)
