pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
hearsay_library(report hearsay_core PkgConfig::XXHASH)
