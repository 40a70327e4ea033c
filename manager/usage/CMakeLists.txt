kferry_library(usage USES api TEST_USES api-testing)
