pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
hearsay_library(hub hearsay_config PkgConfig::EVENT PkgConfig::JANSSON PkgConfig::OPENSSL Threads::Threads)
