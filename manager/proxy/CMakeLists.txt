kferry_library(proxy ASIO USES aggregated clusters remote)
