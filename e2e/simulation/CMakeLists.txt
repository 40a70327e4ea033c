# Speed decides how many seeds are run, so this has its own, optimised, build of the fixtures. From
# an unoptimised library the linker would also take the templates that the product uses.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kferry-simulation EXCLUDE_FROM_ALL ${sources}
               ${PROJECT_SOURCE_DIR}/common/api/testing/objects.cpp
               ${PROJECT_SOURCE_DIR}/common/kube/testing/fake_server.cpp)
target_link_libraries(kferry-simulation PRIVATE controllers forecast agent daemon allocator)
target_precompile_headers(kferry-simulation REUSE_FROM pch-std)
set_target_properties(kferry-simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)
