# DYNET_LITE_CUDA is on if a toolkit is found that can build the CUDA device. Its absence is not
# cached, so that one is seen once installed. Where it is on, this sets nvcc_version.
if(DEFINED DYNET_LITE_CUDA AND NOT DYNET_LITE_CUDA)
  return()
endif()

# The compiler, host compiler and flags that enable_language(CUDA) would take.
if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
elseif(DEFINED ENV{CUDACXX})
  separate_arguments(nvcc NATIVE_COMMAND "$ENV{CUDACXX}")
else()
  find_program(NVCC_EXECUTABLE nvcc PATHS ENV CUDA_PATH PATH_SUFFIXES bin NO_CMAKE_SYSTEM_PATH)
  set(nvcc ${NVCC_EXECUTABLE})
endif()
separate_arguments(probe_flags NATIVE_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
if(DEFINED ENV{CUDAHOSTCXX})
  list(APPEND probe_flags -ccbin $ENV{CUDAHOSTCXX})
elseif(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND probe_flags -ccbin ${CMAKE_CUDA_HOST_COMPILER})
endif()

execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_says ERROR_QUIET)
string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_says}")
set(nvcc_version ${CMAKE_MATCH_1})

set(cuda_obstacle "")
if(NOT nvcc_release)
  set(cuda_obstacle "no working nvcc was found. Put it on PATH, or set CUDACXX.")
elseif(nvcc_version VERSION_LESS 11.8)
  set(cuda_obstacle "${nvcc} is of CUDA ${nvcc_version}. Install 11.8 or later.")
elseif(NOT nvcc_passed_probe)
  execute_process(COMMAND ${nvcc} ${probe_flags} -std=c++17 ${CMAKE_CURRENT_LIST_DIR}/cuda_probe.cu
                          -o ${PROJECT_BINARY_DIR}/cuda_probe
                  RESULT_VARIABLE probe_failed OUTPUT_QUIET ERROR_VARIABLE probe_errors)
  if(NOT probe_failed)
    set(nvcc_passed_probe ON CACHE INTERNAL "")
  elseif(probe_errors MATCHES "cublas[a-z0-9_]*\\.h")
    set(cuda_obstacle "the toolkit of ${nvcc} lacks cuBLAS's headers. Install them (libcublas-dev).")
  else()
    string(CONCAT cuda_obstacle "${nvcc} cannot build a small program. If it refuses the host "
                  "compiler, name an older one in CUDAHOSTCXX. It said:\n${probe_errors}")
  endif()
endif()

if(cuda_obstacle STREQUAL "")
  option(DYNET_LITE_CUDA "Build the CUDA device" ON)
elseif(DYNET_LITE_CUDA)
  message(FATAL_ERROR "DYNET_LITE_CUDA is on, but ${cuda_obstacle}")
elseif(nvcc)
  message(WARNING "Building without CUDA, as -DDYNET_LITE_CUDA=OFF would, because ${cuda_obstacle}")
endif()
