cmake_minimum_required(VERSION 3.20)
project(dynet_lite VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Small, fast automatic differentiation on DyNet 2's API")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
if(top_level)
  option(BUILD_TESTING "Build the test suite" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
option(DYNET_LITE_EXAMPLES "Build the examples" ${top_level})
option(DYNET_LITE_BENCHMARKS "Build the benchmarks" OFF)
option(DYNET_LITE_PYTHON "Build the Python package" OFF)
option(DYNET_LITE_WERROR "Treat compiler warnings as errors" OFF)
set(DYNET_LITE_ISA "" CACHE STRING "Build one instruction set alone: its name, or native")
set(DYNET_LITE_SANITIZE "" CACHE STRING "Build with sanitizers: address (with UBSan), fuzzer or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Noise has the same bits everywhere only if the compiler fuses no multiply with an add.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno
                    $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>
                    $<$<BOOL:${DYNET_LITE_WERROR}>:-Werror>)
if(DYNET_LITE_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/unity.cmake)

# A project that fetches this one and names no build type would get it many times slower.
add_compile_options($<$<CONFIG:>:-O2>)

find_package(Threads REQUIRED)
# Eigen 5 refuses a request for 3.4, and Eigen 3.4 a range that ends after it.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Eigen ${Eigen3_VERSION} in ${Eigen3_DIR} is too old; install 3.4 or later")
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS serialization)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

include(cmake/system.cmake)
include(cmake/headers.cmake)
include(cmake/cpu_kernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS devices/*.cc params/*.cc nodes/*.cc dynet_lite/*.cc
     dynet/*.cc)
list(FILTER sources EXCLUDE REGEX "/devices/(cpu/kernels/|cuda/|system/|no_gpus)")
add_library(dynet_lite ${sources} ${system_source} ${kernel_objects})
add_library(dynet_lite::dynet_lite ALIAS dynet_lite)
target_compile_features(dynet_lite PUBLIC cxx_std_17)
target_include_directories(dynet_lite PUBLIC $<BUILD_INTERFACE:${include_root}>)
target_link_libraries(dynet_lite PRIVATE Threads::Threads $<BUILD_INTERFACE:Eigen3::Eigen>)
# Boost is public for the sake of serialized.h. The other two are headers alone.
target_link_libraries(dynet_lite PUBLIC Boost::serialization
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(dynet_lite SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_target_properties(dynet_lite PROPERTIES VERSION ${PROJECT_VERSION}
                                            SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# For users: the standard headers that DyNet's programs count on take most of a file's compile time.
add_library(dynet_lite_precompiled INTERFACE)
add_library(dynet_lite::precompiled ALIAS dynet_lite_precompiled)
set_target_properties(dynet_lite_precompiled PROPERTIES EXPORT_NAME precompiled)
target_link_libraries(dynet_lite_precompiled INTERFACE dynet_lite)
foreach(header expr.h training.h)
  target_precompile_headers(dynet_lite_precompiled
                            INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:<dynet/${header}$<ANGLE-R>>")
endforeach()

include(cmake/cuda.cmake)
include(cmake/mpi.cmake)
include(cmake/onnx.cmake)
include(cmake/install.cmake)
if(top_level)
  include(cmake/package.cmake)
endif()

if(DYNET_LITE_PYTHON)
  add_subdirectory(python)
endif()
if(DYNET_LITE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(DYNET_LITE_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(top_level AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
