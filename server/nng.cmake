# Defines the target nng::nng: the private nng that .ci/setup installed, if it had to, or else the system's.
set(HEARSAY_NNG_PREFIX "$ENV{HOME}/.cache/hearsay/nng" CACHE PATH "A private nng; empty for the system's")

add_library(nng::nng SHARED IMPORTED GLOBAL)

if(HEARSAY_NNG_PREFIX AND EXISTS ${HEARSAY_NNG_PREFIX}/lib/libnng.so.1)
  # Copies keep the rest of the prefix off the search paths, and let users who cannot read it run the programs.
  file(GLOB private_libraries ${HEARSAY_NNG_PREFIX}/lib/libnng.so.* ${HEARSAY_NNG_PREFIX}/lib/libmbed*.so.*)
  file(COPY ${private_libraries} DESTINATION ${PROJECT_BINARY_DIR}/lib)
  file(COPY ${HEARSAY_NNG_PREFIX}/include/nng DESTINATION ${PROJECT_BINARY_DIR}/include)
  set_target_properties(nng::nng PROPERTIES
    IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/lib/libnng.so.1
    INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/include)

  install(FILES ${private_libraries} DESTINATION lib/hearsay)
  file(GLOB licences ${HEARSAY_NNG_PREFIX}/licences/nng-* ${HEARSAY_NNG_PREFIX}/licences/mbedtls-*)
  install(DIRECTORY ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/hearsay")
else()
  find_library(NNG_LIBRARY nng REQUIRED)
  set_target_properties(nng::nng PROPERTIES IMPORTED_LOCATION ${NNG_LIBRARY})
endif()
