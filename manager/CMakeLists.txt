foreach(folder IN ITEMS remote mirror fleet usage dispatch clusters proxy forecast api controllers metrics tests report console kubectl)
  add_subdirectory(${folder})
endforeach()
kferry_program(kferry-manager controllers hub-api dispatch-metrics daemon allocator)
