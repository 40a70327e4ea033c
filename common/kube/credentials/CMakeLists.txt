kferry_library(credentials SMALL USES config CURL::libcurl TEST_USES api-testing)
