kferry_library(serve USES kube OpenSSL::SSL)
