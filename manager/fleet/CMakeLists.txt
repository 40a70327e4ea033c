kferry_library(fleet USES remote TEST_USES api-testing)
