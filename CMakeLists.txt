cmake_minimum_required(VERSION 4.4)
project(hearsay VERSION 0.1.0 LANGUAGES C DESCRIPTION "Failover sidecar for primary/replica services")

# Clang builds the fuzz targets.
set(oldest_GNU 16)
set(oldest_Clang 22)
if(NOT CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL oldest_${CMAKE_C_COMPILER_ID})
  message(FATAL_ERROR "Hearsay needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, or later, and ${CMAKE_C_COMPILER} is "
                      "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. Run `make clean`, and name another in CC.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(CTest)
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_compile_definitions(_GNU_SOURCE HEARSAY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow)

# Makes the static library hearsay_NAME from every C file under the calling directory.
function(hearsay_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(hearsay_${name} STATIC ${sources})
  target_include_directories(hearsay_${name} PUBLIC ${PROJECT_SOURCE_DIR}/server ${PROJECT_SOURCE_DIR})
  target_link_libraries(hearsay_${name} PUBLIC ${ARGN})
endfunction()

include(server/nng.cmake)

add_subdirectory(proto)

add_subdirectory(server)
add_subdirectory(config)
add_subdirectory(client)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
