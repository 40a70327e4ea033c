kferry_library(kubectl-commands USES kubectl-doctor kubectl-console)
