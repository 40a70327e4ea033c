kferry_library(daemon USES metrics aggregated CLI11::CLI11 TEST_USES metrics-testing core-testing)
