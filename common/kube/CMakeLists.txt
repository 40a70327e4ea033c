kferry_library(kube ASIO USES api CURL::libcurl Boost::headers TEST_USES kube-testing)
add_subdirectory(testing)
