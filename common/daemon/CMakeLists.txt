kferry_library(daemon USES queueing CLI11::CLI11 TEST_USES queueing-testing)
