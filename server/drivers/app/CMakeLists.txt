hearsay_library(app hearsay_hub hearsay_report)
