find_package(benchmark REQUIRED)
add_executable(kferry-admission-bench EXCLUDE_FROM_ALL admission_bench.cpp)
target_link_libraries(kferry-admission-bench PRIVATE workload benchmark::benchmark)

add_library(bench STATIC EXCLUDE_FROM_ALL exposition.cpp figures.cpp manifests.cpp plot.cpp report.cpp sizes.cpp
            trace.cpp trace_plot.cpp)
target_link_libraries(bench PUBLIC api)

add_executable(kferry-bench EXCLUDE_FROM_ALL delayed_link.cpp main.cpp meter.cpp real_use.cpp responsiveness.cpp
               sandbox.cpp scale.cpp side_by_side.cpp streams.cpp traffic.cpp trial.cpp)
target_link_libraries(kferry-bench PRIVATE bench controller)

foreach(target IN ITEMS bench kferry-bench)
  target_precompile_headers(${target} REUSE_FROM pch-std)
endforeach()
set_target_properties(kferry-admission-bench kferry-bench
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)

kferry_test_program(bench-test report_test.cpp trace_test.cpp)
target_link_libraries(bench-test PRIVATE bench GTest::gmock_main)
add_test(NAME bench COMMAND bench-test --gtest_brief=1)
add_dependencies(unit-tests bench-test)

add_subdirectory(simulated)
