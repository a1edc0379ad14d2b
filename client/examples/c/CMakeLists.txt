cmake_minimum_required(VERSION 4.4)
project(watch LANGUAGES C)

find_package(hearsay 0.1 REQUIRED)
add_executable(watch watch.c)
target_link_libraries(watch PRIVATE hearsay::hearsay)
