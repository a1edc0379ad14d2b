include(CMakePackageConfigHelpers)
include(methods.cmake)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2)

file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/hearsay/v1/*.proto)
write_methods(methods.inc ${protos})

hearsay_library(client hearsay_framing hearsay_config hearsay_hub PkgConfig::NGHTTP2 PkgConfig::OPENSSL)
target_include_directories(hearsay_client PUBLIC include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The same code for other programs, with only the public names showing.
add_library(libhearsay SHARED $<TARGET_OBJECTS:hearsay_client>)
target_link_libraries(libhearsay PRIVATE hearsay_client INTERFACE PkgConfig::PROTOBUF_C)
target_link_options(libhearsay PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(libhearsay PROPERTIES
  OUTPUT_NAME hearsay
  EXPORT_NAME hearsay
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

file(RELATIVE_PATH libdir_to_prefix /${CMAKE_INSTALL_LIBDIR} /)
configure_file(hearsay.pc.in hearsay.pc @ONLY)
write_basic_package_version_file(hearsay-config-version.cmake COMPATIBILITY SameMinorVersion)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/hearsay)
install(TARGETS libhearsay EXPORT hearsay-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT hearsay-targets NAMESPACE hearsay:: DESTINATION ${package_directory})
install(FILES hearsay-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/hearsay-config-version.cmake
  DESTINATION ${package_directory})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hearsay.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/hearsay ${PROJECT_SOURCE_DIR}/proto/framing/hearsay TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/hearsay/v1 ${PROJECT_BINARY_DIR}/proto/hearsay/v1
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hearsay FILES_MATCHING PATTERN *.h PATTERN *.proto)
