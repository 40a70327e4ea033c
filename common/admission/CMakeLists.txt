kferry_library(admission USES fit Boost::headers TEST_USES admission-testing)
add_subdirectory(testing)
