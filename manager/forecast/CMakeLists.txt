kferry_library(forecast ASIO SMALL USES proxy report)
