kferry_library(mirror USES jobs)
