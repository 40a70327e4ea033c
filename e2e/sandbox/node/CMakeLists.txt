kferry_library(node ASIO USES serve)

add_executable(kferry-node-simulator main.cpp)
target_link_libraries(kferry-node-simulator PRIVATE node controller CLI11::CLI11)
target_precompile_headers(kferry-node-simulator REUSE_FROM pch-std)
set_target_properties(kferry-node-simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/e2e)
