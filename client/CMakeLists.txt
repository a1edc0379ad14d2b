# The command starts faster for each library that it does not load.
add_link_options(LINKER:--as-needed)
# Nothing here loads nng. To make room for its path, CMake would have the loader search the current directory.
unset(CMAKE_INSTALL_RPATH)

add_subdirectory(lib)
add_subdirectory(cli)
add_subdirectory(demo)
add_subdirectory(packaging)

# The tests build it against the installed library. This keeps it under the project's warnings and linters.
add_library(c_example OBJECT examples/c/watch.c)
target_link_libraries(c_example PRIVATE hearsay_client)
