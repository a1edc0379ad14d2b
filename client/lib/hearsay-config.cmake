# find_package(hearsay) defines the target hearsay::hearsay.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
include(${CMAKE_CURRENT_LIST_DIR}/hearsay-targets.cmake)
