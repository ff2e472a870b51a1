find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Linked as in a build without MPI, whatever this build has.
add_executable(mpi_absent mpi/programs/absent.cc)
if(DYNET_LITE_MPI)
  target_sources(mpi_absent PRIVATE ${PROJECT_SOURCE_DIR}/dynet_lite/distributed/no_network.cc)
endif()
target_link_libraries(mpi_absent PRIVATE test_main)
add_test(NAME mpi.Absent COMMAND mpi_absent --gtest_brief=1)

# ThreadSanitizer cannot see how an MPI library synchronises its own threads.
if(DYNET_LITE_MPI AND NOT DYNET_LITE_SANITIZE STREQUAL "thread")
  add_executable(mpi_scenarios mpi/programs/scenarios.cc)
  target_link_libraries(mpi_scenarios PRIVATE dynet_lite test_gpus MPI::MPI_CXX)
  target_compile_options(mpi_scenarios PRIVATE -O0)
  set(cases Evolution Backprop Faults Resume Host Gpu)
  set(programs "MPIEXEC=${MPIEXEC_EXECUTABLE};SCENARIOS=$<TARGET_FILE:mpi_scenarios>")
  if(DYNET_LITE_EXAMPLES)
    list(APPEND cases Example)
    list(APPEND programs "EXAMPLES=$<TARGET_FILE_DIR:many_ranks>"
                         "LIBRARY_TYPE=$<TARGET_PROPERTY:dynet_lite,TYPE>")
  endif()
  foreach(case IN LISTS cases)
    add_test(NAME mpi.${case}
             COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/run_jobs.py ${case})
    set_tests_properties(mpi.${case} PROPERTIES ENVIRONMENT "${programs}" TIMEOUT 900)
  endforeach()
endif()
