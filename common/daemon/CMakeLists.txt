kferry_library(daemon USES queueing metrics CLI11::CLI11 TEST_USES metrics-testing queueing-testing)
