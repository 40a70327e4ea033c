kferry_test_library(api-testing api)
