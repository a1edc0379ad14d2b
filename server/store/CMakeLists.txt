pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
hearsay_library(store hearsay_hub PkgConfig::SQLITE)
