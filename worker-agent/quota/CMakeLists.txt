kferry_library(node-quota USES core)
