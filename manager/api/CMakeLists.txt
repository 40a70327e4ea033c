kferry_library(hub-api ASIO SMALL USES forecast usage)
