kferry_library(fence USES queueing)
