kferry_library(aggregated ASIO SMALL USES serve scheduler TEST_USES api-testing)
