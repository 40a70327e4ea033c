kferry_library(deschedule USES queueing)
