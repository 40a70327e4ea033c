kferry_test_library(kube-testing kube api-testing)
