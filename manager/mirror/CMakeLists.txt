kferry_library(mirror USES jobs TEST_USES api-testing)
