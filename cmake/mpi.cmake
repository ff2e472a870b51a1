# DYNET_LITE_MPI is on if MPI is found. Its absence is not cached, so that it is seen once installed.
set(MPI_CXX_SKIP_MPICXX ON)
if(DYNET_LITE_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
elseif(NOT DEFINED DYNET_LITE_MPI)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    option(DYNET_LITE_MPI "Train on the ranks of an MPI job" ON)
  endif()
endif()

if(NOT DYNET_LITE_MPI)
  set_source_files_properties(dynet_lite/distributed/network.cc PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()
set_source_files_properties(dynet_lite/distributed/no_network.cc PROPERTIES HEADER_FILE_ONLY ON)
list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
set_source_files_properties(dynet_lite/distributed/network.cc PROPERTIES
                            COMPILE_OPTIONS "${mpi_includes};${MPI_CXX_COMPILE_OPTIONS}"
                            COMPILE_DEFINITIONS "${MPI_CXX_COMPILE_DEFINITIONS}")
# By path, as no other MPI would fit. A program that never calls mpi::initialize does not load it.
set(mpi_libraries ${begin_as_needed} ${MPI_CXX_LIBRARIES} ${end_as_needed})
target_link_libraries(dynet_lite PRIVATE ${mpi_libraries})
list(JOIN mpi_libraries " " pkgconfig_mpi)
# That needs the function in an object of its own.
set_source_files_properties(dynet_lite/distributed/mpi.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
