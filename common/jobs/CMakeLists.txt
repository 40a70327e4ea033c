kferry_library(jobs USES api)
