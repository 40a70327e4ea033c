kferry_library(verdict USES queueing)
