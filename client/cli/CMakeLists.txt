hearsay_library(cli hearsay_client hearsay_sim PkgConfig::JANSSON)

add_executable(hearsay main.c)
target_link_libraries(hearsay PRIVATE hearsay_cli)
install(TARGETS hearsay)
