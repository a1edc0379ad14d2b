pkg_check_modules(DEMO_CLIENTS REQUIRED IMPORTED_TARGET hiredis libpq)
hearsay_library(demo hearsay_cli PkgConfig::DEMO_CLIENTS Threads::Threads)

# It lies in the build tree as it does when installed, so that one relative path serves both.
add_executable(demo main.c)
target_link_libraries(demo PRIVATE hearsay_demo)
set_target_properties(demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/hearsay)
install(TARGETS demo DESTINATION libexec/hearsay)
