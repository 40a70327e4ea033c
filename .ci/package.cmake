# What `make install` and `make package` put on a machine, besides the programs.

# These libraries differ from one system to the next, so they travel with the programs. The C and
# C++ libraries, libcurl and OpenSSL stay the system's, and get its security updates.
install(RUNTIME_DEPENDENCY_SET libraries
        PRE_INCLUDE_REGEXES "^lib(fmt|jemalloc|lz4|spdlog|yaml-cpp|prometheus-cpp)" PRE_EXCLUDE_REGEXES .
        LIBRARY DESTINATION lib/kferry)

# The charts share files through symbolic links, which become copies.
file(GLOB_RECURSE shared_files FOLLOW_SYMLINKS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     charts/* docs/* kubeconfigs/*)
list(FILTER shared_files INCLUDE REGEX "^(charts/kferry-|docs/|kubeconfigs/)")
foreach(file IN LISTS shared_files ITEMS CHANGELOG.md LICENSE README.md)
  file(REAL_PATH ${file} source)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  install(FILES ${source} DESTINATION share/kferry/${folder} RENAME ${name})
endforeach()

set(CPACK_GENERATOR TGZ)
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
set(CPACK_PACKAGE_CHECKSUM SHA256)
include(CPack)
