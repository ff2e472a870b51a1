# The CUDA device, on a simulator and on the machine's GPU if it has one.
if(NOT DYNET_LITE_CUDA)
  return()
endif()

function(add_cuda_test name program kind)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "DYNET_TEST_GPU=${kind}" SKIP_RETURN_CODE 77)
endfunction()

add_executable(cuda_test cuda/device/primitives_test.cc)
target_link_libraries(cuda_test PRIVATE test_main)
add_cuda_test(cuda.gpu.real cuda_test real)

list(TRANSFORM gpu_suites APPEND _test OUTPUT_VARIABLE gpu_programs)
add_custom_target(gpu_tests)
add_dependencies(gpu_tests cuda_test conformance ${gpu_programs})

# The simulator takes the place of object files, which only a static library allows.
if(BUILD_SHARED_LIBS)
  return()
endif()

add_executable(cuda_toolkit_test cuda/device/toolkit_test.cc)
target_link_libraries(cuda_toolkit_test PRIVATE test_main)
target_include_directories(cuda_toolkit_test SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
add_cuda_test(cuda.toolkit cuda_toolkit_test "")

file(GLOB simulator_sources CONFIGURE_DEPENDS cuda/simulator/*.cc)
add_library(cuda_simulator OBJECT ${simulator_sources})
target_link_libraries(cuda_simulator PUBLIC dynet_lite)
target_include_directories(cuda_simulator PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(cuda_simulator SYSTEM PUBLIC ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_options(cuda_simulator PRIVATE -O2)
set_target_properties(cuda_simulator PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(cuda_simulator PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# The kernels then report each access. races.cc takes those calls, in place of ThreadSanitizer.
if(NOT DYNET_LITE_SANITIZE)
  set_source_files_properties(cuda/simulator/launch.cc PROPERTIES COMPILE_OPTIONS "-O1;-fsanitize=thread")
endif()

# Each program is linked again from the same objects, and takes the simulator for a real GPU.
foreach(suite cuda ${gpu_suites})
  add_executable(${suite}_simulated $<TARGET_OBJECTS:${suite}_test>)
  target_link_libraries(${suite}_simulated PRIVATE cuda_simulator test_main)
  set_target_properties(${suite}_simulated PROPERTIES LINKER_LANGUAGE CXX)
  # Those two only repeat one step, which takes long while races are checked. The mock runs them.
  add_cuda_test(${suite}.gpu.simulated ${suite}_simulated real
                --gtest_filter=-Revert.TakesBackTheOpsOf*:Graph.RunsAChainOfAMillion*)
endforeach()
target_sources(cuda_simulated PRIVATE cuda/device/queue_test.cc cuda/device/generated_test.cc)
# For the kernels that it compiles and loads.
set_target_properties(cuda_simulated ops_simulated PROPERTIES ENABLE_EXPORTS ON)
add_cuda_test(ops.gpu.generated ops_simulated "real;DYNET_TEST_NVRTC=1" --gtest_filter=ScanMembers.*)

add_executable(conformance_simulated $<TARGET_OBJECTS:conformance>)
target_link_libraries(conformance_simulated PRIVATE cuda_simulator)
foreach(autobatch 0 1)
  add_test(NAME conformance.gpu.simulated.autobatch${autobatch}
           COMMAND bash -o pipefail -c [["${@:2}" | "$0" "$1/compare.py" "$1/expected.txt"]]
                   ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/conformance
                   $<TARGET_FILE:conformance_simulated> --dynet-autobatch ${autobatch} --dynet-gpus 1)
endforeach()
