kferry_library(kubectl USES dispatch kube TEST_USES api-testing)
kferry_program(kubectl-kferry kubectl CLI11::CLI11)

configure_file(kubectl_complete-kferry ${PROJECT_BINARY_DIR}/bin/kubectl_complete-kferry COPYONLY)
install(PROGRAMS kubectl_complete-kferry TYPE BIN)
