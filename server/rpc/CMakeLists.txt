pkg_check_modules(RPC REQUIRED IMPORTED_TARGET GLOBAL libnghttp2 libxxhash)
hearsay_library(rpc hearsay_app hearsay_hub hearsay_config hearsay_framing PkgConfig::RPC PkgConfig::OPENSSL)

# Reflection serves protoc's description of every file but the bus's, comments included.
set(proto_dir ${PROJECT_SOURCE_DIR}/proto)
file(GLOB_RECURSE protos CONFIGURE_DEPENDS ${proto_dir}/*.proto)
list(FILTER protos EXCLUDE REGEX "/hearsay/(bus|reflection)/v1/[^/]*$")
add_custom_command(
  OUTPUT descriptor_set.pb
  COMMAND ${PROTOC} -I ${proto_dir} --include_imports --include_source_info
          --descriptor_set_out=descriptor_set.pb ${protos}
  DEPENDS ${protos}
  COMMENT "Writing the descriptors for reflection")
set_source_files_properties(services/reflection.c PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/descriptor_set.pb
  COMPILE_OPTIONS --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
