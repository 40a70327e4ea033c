kferry_library(dispatch-metrics USES dispatch metrics TEST_USES manager metrics-testing queueing-testing)
