kferry_library(proxy ASIO SMALL USES aggregated clusters remote)
