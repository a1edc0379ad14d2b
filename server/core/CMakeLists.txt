hearsay_library(core hearsay_proto m)
