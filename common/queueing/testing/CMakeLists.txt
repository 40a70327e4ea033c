kferry_test_library(queueing-testing queueing kube-testing)
