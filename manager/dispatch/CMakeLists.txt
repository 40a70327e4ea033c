kferry_library(dispatch USES admission jobs)
