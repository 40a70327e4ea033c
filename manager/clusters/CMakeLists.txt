kferry_library(clusters USES queueing)
