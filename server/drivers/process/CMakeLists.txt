hearsay_library(process hearsay_hub)
