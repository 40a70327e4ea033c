# The hub's and two workers' controllers together, on fake servers.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
kferry_unit_test(manager ${tests})
target_link_libraries(manager-test PRIVATE controllers agent core-testing)
