kferry_library(report SMALL USES fleet TEST_USES api-testing)
