pkg_check_modules(POSTGRES_DRIVER REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(LIBPQ REQUIRED libpq)
hearsay_library(postgres hearsay_process hearsay_config PkgConfig::POSTGRES_DRIVER ${CMAKE_DL_LIBS})
target_include_directories(hearsay_postgres SYSTEM PUBLIC ${LIBPQ_INCLUDE_DIRS})
