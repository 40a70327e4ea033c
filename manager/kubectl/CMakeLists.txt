kferry_library(kubectl USES dispatch kube TEST_USES api-testing)
kferry_program(kubectl-kferry kubectl CLI11::CLI11)
