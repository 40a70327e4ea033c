kferry_library(hub-api ASIO USES forecast usage)
