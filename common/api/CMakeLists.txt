kferry_library(api USES yaml-cpp OpenSSL::Crypto TEST_USES api-testing)
target_include_directories(api SYSTEM PRIVATE ${KFERRY_RAPIDJSON_INCLUDE})
# RapidJSON 1.1.0 adds an offset to a null pointer before it grows an empty stack.
set_source_files_properties(json_text.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow
                            SKIP_PRECOMPILE_HEADERS ON)
add_subdirectory(testing)

file(READ kinds.yaml kinds)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/common/api/kinds.yaml.inc CONTENT [[R"yaml(@kinds@)yaml"]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kinds.yaml)
target_include_directories(api PRIVATE ${PROJECT_BINARY_DIR}/generated)
