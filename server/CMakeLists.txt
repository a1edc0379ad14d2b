pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET GLOBAL libevent libevent_openssl libevent_pthreads)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET GLOBAL openssl)

add_subdirectory(core)
add_subdirectory(hub)
add_subdirectory(bus)
add_subdirectory(store)
add_subdirectory(drivers)
add_subdirectory(rpc)
