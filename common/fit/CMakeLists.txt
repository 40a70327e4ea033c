kferry_library(fit USES api TEST_USES api-testing)
