# Builds the page with Vite, and makes its files the library console-assets.
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
set(dist ${CMAKE_CURRENT_BINARY_DIR}/dist)
set(source ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
add_custom_command(
  OUTPUT ${source}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/npm-run build --outDir ${dist} --emptyOutDir
  COMMAND ${CMAKE_COMMAND} -DDIST=${dist} -DSOURCE=${source} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${page_sources} index.html package-lock.json tsconfig.json vite.config.ts embed.cmake
  COMMENT "Building the console's page"
  VERBATIM)
add_library(console-assets STATIC ${source})
target_compile_options(console-assets PRIVATE -Wno-c23-extensions)
set_target_properties(console-assets PROPERTIES UNITY_BUILD OFF)
