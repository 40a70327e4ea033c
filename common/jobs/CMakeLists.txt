kferry_library(jobs USES api TEST_USES api-testing)
