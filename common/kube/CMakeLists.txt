kferry_library(kube ASIO USES api CURL::libcurl Boost::headers TEST_USES kube-testing)
# The simulation links its own log in place of this one.
set_source_files_properties(log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(testing)
