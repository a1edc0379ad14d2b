hearsay_library(daemon hearsay_bus hearsay_config hearsay_drivers hearsay_mesh hearsay_rpc hearsay_store)

add_executable(hearsayd main.c)
target_link_libraries(hearsayd PRIVATE hearsay_daemon)
install(TARGETS hearsayd)
