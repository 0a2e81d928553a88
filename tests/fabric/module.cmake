add_executable(fabric_mpi_test fabric/mpi/mpi_test.cpp)
target_include_directories(fabric_mpi_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fabric_mpi_test PRIVATE flowverify_fabric GTest::gtest)
add_dependencies(unit_tests fabric_mpi_test)
add_test(NAME fabric_mpi COMMAND ${PROJECT_SOURCE_DIR}/launch/mpirun.sh -n 5 $<TARGET_FILE:fabric_mpi_test>)
# MPI libraries keep memory until the process ends.
set_tests_properties(fabric_mpi PROPERTIES ENVIRONMENT "FLOWVERIFY_JITTER=200;ASAN_OPTIONS=detect_leaks=0")

# Without shared windows, processes meet by messages, as they do across hosts. Open MPI 5 has no such setting.
execute_process(COMMAND ompi_info OUTPUT_VARIABLE components ERROR_QUIET)
if(components MATCHES "osc: pt2pt")
  add_test(NAME fabric_mpi_by_messages
           COMMAND ${PROJECT_SOURCE_DIR}/launch/mpirun.sh -n 5 --mca osc pt2pt $<TARGET_FILE:fabric_mpi_test>)
  set_tests_properties(fabric_mpi_by_messages PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()
