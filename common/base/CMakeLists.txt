kferry_library(base USES yaml-cpp OpenSSL::Crypto ${KFERRY_LZ4} TEST_USES api-testing)
target_include_directories(base SYSTEM PRIVATE ${KFERRY_RAPIDJSON_INCLUDE})
# RapidJSON 1.1.0 adds an offset to a null pointer before it grows an empty stack.
set_source_files_properties(json_text.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow
                            SKIP_PRECOMPILE_HEADERS ON)
