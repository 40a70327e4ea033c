kferry_library(dispatch USES admission jobs TEST_USES api-testing)
