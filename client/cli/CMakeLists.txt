hearsay_library(cli hearsay_client hearsay_sim PkgConfig::JANSSON)

add_executable(hearsay main.c ../deferred/openssl.c)
# Or OpenSSL's calls to its own functions would come through the stand-ins.
set_target_properties(hearsay PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(hearsay PRIVATE hearsay_cli)
install(TARGETS hearsay)
