kferry_library(serve USES kube OpenSSL::SSL TEST_USES api-testing kube-testing)
