foreach(folder IN ITEMS remote mirror fleet dispatch clusters proxy forecast controllers metrics tests report kubectl)
  add_subdirectory(${folder})
endforeach()
kferry_program(kferry-manager controllers forecast dispatch-metrics daemon allocator)
