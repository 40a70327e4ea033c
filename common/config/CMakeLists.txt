kferry_library(config SMALL USES api TEST_USES api-testing)

file(READ kinds.yaml kinds)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/common/config/kinds.yaml.inc CONTENT [[R"yaml(@kinds@)yaml"]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kinds.yaml)
target_include_directories(config PRIVATE ${PROJECT_BINARY_DIR}/generated)
