kferry_library(aggregated ASIO USES serve scheduler TEST_USES api-testing)
