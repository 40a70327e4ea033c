kferry_library(controllers USES clusters dispatch usage)
