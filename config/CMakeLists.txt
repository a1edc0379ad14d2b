pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
hearsay_library(config hearsay_core PkgConfig::YAML PkgConfig::CRYPTO PkgConfig::JANSSON)

# After a change to keys.c, `ninja -C build config_docs` rewrites the manual's page of keys.
add_executable(write_config_docs EXCLUDE_FROM_ALL main.c)
target_link_libraries(write_config_docs PRIVATE hearsay_config)
set_target_properties(write_config_docs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(config_docs
  COMMAND write_config_docs > docs/configuration-keys.md
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
