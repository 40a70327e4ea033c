kferry_test_library(admission-testing admission api-testing)
