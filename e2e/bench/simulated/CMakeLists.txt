# Like the simulation, this has its own, optimised, build of the fixtures.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kferry-simulated-bench EXCLUDE_FROM_ALL ${sources}
               ${PROJECT_SOURCE_DIR}/common/api/testing/objects.cpp
               ${PROJECT_SOURCE_DIR}/common/kube/testing/fake_server.cpp)
target_link_libraries(kferry-simulated-bench PRIVATE bench controllers forecast usage agent daemon ${KFERRY_JEMALLOC})
target_precompile_headers(kferry-simulated-bench REUSE_FROM pch-std)
set_target_properties(kferry-simulated-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)
