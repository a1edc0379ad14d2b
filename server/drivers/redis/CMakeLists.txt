pkg_check_modules(REDIS_DRIVER REQUIRED IMPORTED_TARGET GLOBAL hiredis libxxhash)
hearsay_library(redis hearsay_hub PkgConfig::REDIS_DRIVER PkgConfig::OPENSSL)
