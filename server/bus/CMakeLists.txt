hearsay_library(bus hearsay_hub nng::nng PkgConfig::OPENSSL)
