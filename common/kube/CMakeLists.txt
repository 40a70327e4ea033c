kferry_library(kube ASIO USES api CURL::libcurl Boost::headers)
