hearsay_library(daemon hearsay_bus hearsay_config hearsay_drivers hearsay_mesh hearsay_rpc hearsay_store)

add_executable(hearsayd main.c)
target_link_libraries(hearsayd PRIVATE hearsay_daemon)
install(TARGETS hearsayd)

# A search path that CMake must rewrite at installation is padded with empty entries, and those make the loader
# look in the current directory. This one serves in the build tree too.
if(CMAKE_INSTALL_RPATH)
  set_target_properties(hearsayd PROPERTIES
    INSTALL_RPATH "${CMAKE_INSTALL_RPATH};$ORIGIN/../lib"
    BUILD_WITH_INSTALL_RPATH ON)
endif()
