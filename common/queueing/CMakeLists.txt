kferry_library(queueing USES admission jobs serve)
