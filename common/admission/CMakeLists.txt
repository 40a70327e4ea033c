kferry_library(admission USES api)
