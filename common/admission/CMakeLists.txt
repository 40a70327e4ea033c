kferry_library(admission USES api Boost::headers TEST_USES admission-testing)
add_subdirectory(testing)
