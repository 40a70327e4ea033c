kferry_library(kubectl-console USES kubectl-jobs serve console-assets TEST_USES api-testing)
