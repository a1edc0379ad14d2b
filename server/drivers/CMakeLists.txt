add_subdirectory(process)
add_subdirectory(redis)
add_subdirectory(report)
add_subdirectory(exec)
add_subdirectory(app)
add_subdirectory(postgres)

add_library(hearsay_drivers STATIC driver.c)
target_link_libraries(hearsay_drivers PUBLIC hearsay_app hearsay_exec hearsay_postgres hearsay_redis)
