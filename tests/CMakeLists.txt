find_package(GTest REQUIRED)

# One program for each folder of *_test.cc files, run on every instruction set.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
if(DYNET_LITE_SANITIZE)
  list(REMOVE_ITEM suites allocation)  # It replaces the allocator, as a sanitizer does.
endif()

# The kinds of GPU that DYNET_TEST_GPU can name, and the suites that also run on each.
set(gpu_kinds mock real)
set(gpu_suites builders evolution files graph nn ops params)
add_library(test_gpus OBJECT support/mock_gpu.cc support/test_gpus.cc)
target_link_libraries(test_gpus PUBLIC dynet_lite)
target_include_directories(test_gpus PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_gpus PRIVATE -O0)

add_library(test_main STATIC support/main.cc $<TARGET_OBJECTS:test_gpus>)
target_link_libraries(test_main PUBLIC dynet_lite GTest::gtest GTest::gmock Eigen3::Eigen)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC TEST_DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The tests spend their time in the library, and compile in half the time unoptimised.
target_compile_options(test_main PUBLIC -O0)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It warns falsely of a loop over a braced list of expressions.
  target_compile_options(test_main PUBLIC -Wno-dangling-reference)
endif()

foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cc)
  add_executable(${suite}_test ${sources})
  target_link_libraries(${suite}_test PRIVATE test_main)
  foreach(isa IN LISTS instruction_sets)
    add_test(NAME ${suite}.${isa} COMMAND ${suite}_test --gtest_brief=1)
    set_tests_properties(${suite}.${isa} PROPERTIES ENVIRONMENT DYNET_ISA=${isa} SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

foreach(suite IN LISTS gpu_suites)
  foreach(kind IN LISTS gpu_kinds)
    add_test(NAME ${suite}.gpu.${kind} COMMAND ${suite}_test --gtest_brief=1)
    set_tests_properties(${suite}.gpu.${kind} PROPERTIES ENVIRONMENT DYNET_TEST_GPU=${kind}
                         SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

# Tests that are whole programs or scripts.
file(GLOB scripted_tests CONFIGURE_DEPENDS */tests.cmake)
if(CMAKE_CROSSCOMPILING)
  list(FILTER scripted_tests INCLUDE REGEX "/conformance/tests.cmake$")
elseif(DYNET_LITE_SANITIZE)
  list(FILTER scripted_tests EXCLUDE REGEX "/(export|project|resources)/tests.cmake$")
endif()
foreach(file IN LISTS scripted_tests)
  include(${file})
endforeach()
