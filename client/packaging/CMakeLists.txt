# What is installed besides programs and the library, and the .deb.
foreach(page hearsay.1 hearsayd.8)
  string(REGEX MATCH "[18]$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
add_custom_command(
  OUTPUT hearsay.1.gz hearsayd.8.gz hearsay.bash _hearsay cluster.schema.json
  COMMAND hearsay manual > hearsay.1
  COMMAND gzip -9nf hearsay.1
  COMMAND gzip -9n < ${CMAKE_CURRENT_SOURCE_DIR}/hearsayd.8 > hearsayd.8.gz
  COMMAND hearsay completion bash > hearsay.bash
  COMMAND hearsay completion zsh > _hearsay
  COMMAND hearsay config schema > cluster.schema.json
  DEPENDS hearsay hearsayd.8
  COMMENT "Writing the man pages, the completion scripts and the JSON Schema")
add_custom_target(manuals ALL DEPENDS hearsay.1.gz)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hearsay.bash DESTINATION ${share}/bash-completion/completions RENAME hearsay)
# Debian's zsh searches the first under /usr, and every zsh the second under /usr/local.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_hearsay DESTINATION ${share}/zsh/vendor-completions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_hearsay DESTINATION ${share}/zsh/site-functions)
install(FILES ${PROJECT_SOURCE_DIR}/config/examples/systemd/hearsay@.service DESTINATION lib/systemd/system)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cluster.schema.json DESTINATION ${share}/hearsay)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/config/examples ${PROJECT_SOURCE_DIR}/docs TYPE DOC USE_SOURCE_PERMISSIONS)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Hearsay maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "One hearsayd runs beside each Redis, Valkey, PostgreSQL or other server. They\nelect a new primary when the old one fails, and tell clients where it is.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Beyond what the programs link: hearsayd loads libpq when it needs it, and postinst adds a user.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libpq5, passwd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "redis-server | valkey-server, postgresql, libprotobuf-c-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
