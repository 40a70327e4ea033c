file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kferry_test_program(kferry-peer ${sources})
target_link_libraries(kferry-peer PRIVATE kube GTest::gmock_main)
set_target_properties(kferry-peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)
