foreach(folder IN ITEMS remote mirror dispatch clusters proxy controllers metrics tests report kubectl)
  add_subdirectory(${folder})
endforeach()
kferry_program(kferry-manager controllers proxy dispatch-metrics daemon allocator)
