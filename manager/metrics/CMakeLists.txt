kferry_library(dispatch-metrics USES metrics usage TEST_USES controllers metrics-testing core-testing)
