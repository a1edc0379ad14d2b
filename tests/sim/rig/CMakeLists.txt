hearsay_library(rig hearsay_sim)
