kferry_library(fallback USES dispatch)
