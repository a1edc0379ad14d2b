hearsay_library(mesh hearsay_rpc)
