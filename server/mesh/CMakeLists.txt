hearsay_library(mesh hearsay_rpc)

# page.c has the assembler include the status page's files.
file(GLOB page_files CONFIGURE_DEPENDS http/page/*)
set_source_files_properties(http/page.c PROPERTIES
  OBJECT_DEPENDS "${page_files}"
  COMPILE_DEFINITIONS PAGE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/http/page")
