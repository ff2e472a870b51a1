find_package(benchmark REQUIRED)

# NAME.cc becomes the program benchmarks/NAME and the target NAME_benchmark, or just NAME for a set
# of workloads. A program without a main function gets Google Benchmark's.
file(GLOB programs CONFIGURE_DEPENDS *.cc primitives/*.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  set(target ${name}_benchmark)
  if(name MATCHES "workloads$")
    set(target ${name})
  endif()
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE dynet_lite benchmark::benchmark_main Eigen3::Eigen)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
endforeach()

# This one reads its data as the examples do.
if(TARGET example_support)
  target_link_libraries(es_fashion_benchmark PRIVATE example_support)
else()
  set_target_properties(es_fashion_benchmark PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# Small nets with no framework, which mark the limit for a Function.
foreach(peer peer_eigen peer_by_hand)
  add_executable(${peer} peers/${peer}.cc)
endforeach()
target_link_libraries(peer_eigen PRIVATE Eigen3::Eigen)
target_compile_options(peer_by_hand PRIVATE -ffast-math -fno-strict-aliasing)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(peer_by_hand PRIVATE -mprefer-vector-width=512)
endif()

# Peers are timed at their best. GCC 12 warns falsely inside its own AVX-512 headers.
foreach(target gemm_benchmark peer_eigen peer_by_hand)
  target_compile_options(${target} PRIVATE -march=native -ffp-contract=fast
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
endforeach()

# The C files that function_workloads exports, built as a user would build them.
set(exported ${CMAKE_CURRENT_BINARY_DIR}/policy_step.h ${CMAKE_CURRENT_BINARY_DIR}/lstm_step.h)
add_custom_command(OUTPUT ${exported} COMMAND function_workloads --dynet-seed 1 c DEPENDS function_workloads)
add_executable(exported_workloads exported/exported_workloads.cc ${exported})
target_include_directories(exported_workloads PRIVATE .)
target_include_directories(exported_workloads SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(exported_workloads PRIVATE -march=native -ffp-contract=fast -fmath-errno)
