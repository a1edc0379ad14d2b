# The command starts faster for each library that it does not load.
add_link_options(LINKER:--as-needed)

add_subdirectory(lib)
add_subdirectory(cli)
add_subdirectory(demo)
