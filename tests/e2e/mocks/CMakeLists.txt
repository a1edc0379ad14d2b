# Libraries that tests load into hearsayd with LD_PRELOAD.
foreach(name resolver older_nng)
  add_library(mock_${name} MODULE ${name}.c)
  target_link_libraries(mock_${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_executable(driver_host driver_host.c)
target_link_libraries(driver_host PRIVATE hearsay_drivers)
