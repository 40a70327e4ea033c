kferry_library(queueing USES admission jobs serve TEST_USES queueing-testing)
add_subdirectory(testing)
