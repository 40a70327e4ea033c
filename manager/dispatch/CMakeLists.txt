kferry_library(dispatch USES fleet mirror TEST_USES api-testing)
