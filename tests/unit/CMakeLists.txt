pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

# Each directory NAME here holds the tests of the library hearsay_NAME. Each test_*.c in it defines
# test_suite() and becomes one program; the directory's other C files are linked into all of them.
add_library(unit_main OBJECT main.c)
target_link_libraries(unit_main PUBLIC PkgConfig::CHECK)
target_include_directories(unit_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB tests CONFIGURE_DEPENDS */test_*.c)
foreach(source ${tests})
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME library)
  cmake_path(GET source STEM stem)
  string(REPLACE "test_" "${library}_" name ${stem})
  file(GLOB support CONFIGURE_DEPENDS ${directory}/*.c)
  list(REMOVE_ITEM support ${tests})
  add_executable(${name} ${source} ${support})
  target_link_libraries(${name} PRIVATE unit_main hearsay_${library})
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CK_DEFAULT_TIMEOUT=120)
endforeach()
