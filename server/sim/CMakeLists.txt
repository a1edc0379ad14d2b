hearsay_library(sim hearsay_core)
