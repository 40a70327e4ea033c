kferry_library(admission USES api TEST_USES api-testing)
