kferry_library(kubectl USES dispatch kube)
kferry_program(kubectl-kferry kubectl CLI11::CLI11)
