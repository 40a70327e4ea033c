kferry_library(kubectl-jobs USES kubectl-cli usage TEST_USES api-testing)
