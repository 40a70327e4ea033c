kferry_library(report USES fleet TEST_USES api-testing)
