cmake_minimum_required(VERSION 3.25)

if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ REQUIRED)
endif()

file(READ common/base/version.h version_header)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_header}")
project(kferry VERSION ${version} LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "kferry needs clang 19 or later (g++ 12 miscompiles co_await without a "
                      "warning); found ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(KFERRY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(KFERRY_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

# Most of a file's compile time goes to headers and templates that its neighbours use too, so a
# folder's files are compiled as one. Their private names must therefore differ.
option(CMAKE_UNITY_BUILD "Compile the files of a folder together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -gline-tables-only")

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Werror -Wno-missing-field-initializers
                    # Without a timestamp inside, ccache can reuse what was built on a precompiled header.
                    "SHELL:-Xclang -fno-pch-timestamp")
add_compile_definitions(BOOST_ASIO_NO_DEPRECATED)
include_directories(${PROJECT_SOURCE_DIR})
find_program(KFERRY_CCACHE ccache)
if(KFERRY_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${KFERRY_CCACHE})
endif()
find_program(KFERRY_LLD NAMES ld.lld-19 ld.lld)
if(KFERRY_LLD)
  add_link_options(--ld-path=${KFERRY_LLD} $<$<CONFIG:Release>:LINKER:--icf=safe>)
endif()
# Code that is never called would still take memory, on the pages that it shares with other code.
add_compile_options($<$<CONFIG:Release>:-ffunction-sections>)
add_link_options($<$<CONFIG:Release>:LINKER:--gc-sections>)
if(KFERRY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
elseif(KFERRY_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(GTest REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(KFERRY_LZ4 lz4 REQUIRED)
find_path(KFERRY_RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)

# The daemons make and drop many small objects, which jemalloc does faster than glibc. Linking it
# replaces malloc, as a sanitizer must do itself.
find_library(KFERRY_JEMALLOC jemalloc REQUIRED)
add_library(allocator INTERFACE)
if(NOT KFERRY_SANITIZE AND NOT KFERRY_SANITIZE_THREADS)
  target_link_libraries(allocator INTERFACE ${KFERRY_JEMALLOC})
endif()

# Three precompiled headers serve the whole tree: the standard library alone, with Asio, and with
# GoogleTest. A target can share one only if it is compiled with the same definitions.
link_libraries(spdlog::spdlog fmt::fmt Threads::Threads)
set(KFERRY_STD_HEADERS <algorithm> <chrono> <expected> <functional> <map> <memory> <optional> <ranges>
    <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(flavor IN ITEMS std asio gtest)
  add_library(pch-${flavor} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(pch-${flavor} PRIVATE ${KFERRY_STD_HEADERS})
endforeach()
target_precompile_headers(pch-asio PRIVATE <boost/asio/awaitable.hpp> <boost/asio/co_spawn.hpp>
  <boost/asio/io_context.hpp> <boost/asio/steady_timer.hpp> <boost/asio/use_awaitable.hpp>)
target_precompile_headers(pch-gtest PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(pch-gtest PRIVATE GTest::gmock)
# Test code is never measured, and compiles several times faster unoptimised.
target_compile_options(pch-gtest PRIVATE -O0)

enable_testing()
add_custom_target(unit-tests)
add_custom_target(programs)

# kferry_library(NAME [ASIO] [SMALL] [USES lib...] [TEST_USES lib...])
# Makes the current folder one library. Its *_test.cpp files become the test program NAME-test.
# SMALL is for code that no job's life depends on, which still takes a daemon's memory. It stands
# for -Os, which could not share the precompiled headers.
function(kferry_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ASIO;SMALL" "" "USES;TEST_USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
  list(REMOVE_ITEM sources ${tests} ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  if(arg_SMALL)
    target_compile_options(${name} PRIVATE -fno-unroll-loops "SHELL:-mllvm -inline-threshold=15")
  endif()
  if(arg_ASIO)
    target_precompile_headers(${name} REUSE_FROM pch-asio)
  else()
    target_precompile_headers(${name} REUSE_FROM pch-std)
  endif()
  if(tests)
    kferry_unit_test(${name} ${tests})
    target_link_libraries(${name}-test PRIVATE ${name} ${arg_TEST_USES})
  endif()
endfunction()

# kferry_unit_test(NAME source...) makes the program NAME-test, which `make unit` runs.
function(kferry_unit_test name)
  kferry_test_program(${name}-test ${ARGN})
  target_link_libraries(${name}-test PRIVATE GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name}-test --gtest_brief=1)
  add_dependencies(unit-tests ${name}-test)
endfunction()

# kferry_test_library(NAME lib...) makes the current folder a library of fixtures.
function(kferry_test_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN} GTest::gmock)
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM pch-gtest)
endfunction()

function(kferry_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM pch-gtest)
endfunction()

# kferry_program(NAME lib...) makes main.cpp of the current folder a shipped program.
function(kferry_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_precompile_headers(${name} REUSE_FROM pch-std)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                           INSTALL_RPATH "$ORIGIN/../lib/kferry")
  add_dependencies(programs ${name})
  install(TARGETS ${name} RUNTIME_DEPENDENCY_SET libraries)
endfunction()

foreach(folder IN ITEMS common/base common/api common/config common/fit common/scheduler common/jobs common/workload
                        common/webhook common/kube common/serve common/aggregated common/core common/metrics common/daemon manager worker-agent
                        e2e/sandbox/node e2e/suite e2e/bench e2e/kueue-compat e2e/simulation e2e/fuzz)
  add_subdirectory(${folder})
endforeach()

include(.ci/package.cmake)
