kferry_library(clusters USES core fleet)
