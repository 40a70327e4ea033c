foreach(folder IN ITEMS output cli jobs account doctor console commands)
  add_subdirectory(${folder})
endforeach()
kferry_program(kubectl-kferry kubectl-commands CLI11::CLI11)

configure_file(kubectl_complete-kferry ${PROJECT_BINARY_DIR}/bin/kubectl_complete-kferry COPYONLY)
install(PROGRAMS kubectl_complete-kferry TYPE BIN)
