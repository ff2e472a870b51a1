# Adds the CUDA device to the library, if it can be built.
include(cmake/find_cuda.cmake)
if(NOT DYNET_LITE_CUDA)
  target_sources(dynet_lite PRIVATE devices/no_gpus.cc)
  return()
endif()

set(default_gpus "")
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Code for 8.0 also runs on 8.6 and 8.9, and the driver compiles the PTX for anything later.
  set(default_gpus 75-real 80-real 90)
  if(nvcc_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND default_gpus 100-real 120-real)  # Blackwell, for servers and for desktops
  endif()
endif()
enable_language(CUDA)
# Only now, as CMake 3.20's test of the compiler fails with either of these.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
if(default_gpus)
  set(CMAKE_CUDA_ARCHITECTURES ${default_gpus} CACHE STRING "The GPUs to compile for" FORCE)
endif()
find_library(CUDART_STATIC_LIBRARY cudart_static REQUIRED
             HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
get_filename_component(cuda_library_dir ${CUDART_STATIC_LIBRARY} DIRECTORY)

add_library(dynet_lite_kernels_cuda OBJECT devices/cuda/launch.cu)
target_include_directories(dynet_lite_kernels_cuda PRIVATE ${include_root})
# The arithmetic is the CPU's: nothing fused unasked, exact roots and quotients, no denormals.
set(cuda_flags --fmad=false --prec-div=true --prec-sqrt=true --ftz=true --expt-relaxed-constexpr)
set_target_properties(dynet_lite_kernels_cuda PROPERTIES CUDA_STANDARD 17 CUDA_EXTENSIONS OFF
                      COMPILE_OPTIONS "${cuda_flags};$<$<BOOL:${DYNET_LITE_WERROR}>:--Werror=all-warnings>")

file(GLOB cuda_sources CONFIGURE_DEPENDS devices/cuda/*.cc)
add_library(dynet_lite_cuda OBJECT ${cuda_sources})
# These must stay objects of their own, for the simulator to take their place.
set_source_files_properties(devices/cuda/blas_library.cc devices/cuda/generated_kernels.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(dynet_lite_cuda PRIVATE ${include_root})
target_include_directories(dynet_lite_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_definitions(dynet_lite_cuda PRIVATE DYNET_CUDA_LIBRARY_DIR="${cuda_library_dir}")

target_sources(dynet_lite PRIVATE $<TARGET_OBJECTS:dynet_lite_cuda>
                                  $<TARGET_OBJECTS:dynet_lite_kernels_cuda>)
# The Makefile generator wants these of any target that holds an object of nvcc's.
set_target_properties(dynet_lite PROPERTIES CUDA_STANDARD 17
                                            CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
# The static runtime looks for the driver only when asked, so a program starts without one.
set(cuda_libraries ${CUDART_STATIC_LIBRARY} ${cuda_system_libraries})
target_link_libraries(dynet_lite PRIVATE ${cuda_libraries})
list(JOIN cuda_libraries " " pkgconfig_cuda)
