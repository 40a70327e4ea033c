kferry_library(forecast ASIO USES proxy report)
