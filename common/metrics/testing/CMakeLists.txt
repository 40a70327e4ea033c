kferry_test_library(metrics-testing api)
