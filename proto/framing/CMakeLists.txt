hearsay_library(framing)
target_include_directories(hearsay_framing PUBLIC .)
