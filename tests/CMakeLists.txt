add_subdirectory(sim)
add_subdirectory(unit)
add_subdirectory(e2e/mocks)
add_subdirectory(fuzz)
