find_package(benchmark REQUIRED)

# NAME.cc becomes the target NAME_benchmark and the program benchmarks/NAME. A program without a
# main function gets Google Benchmark's.
file(GLOB programs CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_benchmark ${source})
  set_target_properties(${name}_benchmark PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}_benchmark PRIVATE dynet_lite benchmark::benchmark_main Eigen3::Eigen)
endforeach()

# Eigen is timed at its best. GCC 12 warns falsely inside its own AVX-512 headers.
target_compile_options(gemm_benchmark PRIVATE -march=native -ffp-contract=fast
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
