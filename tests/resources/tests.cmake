# Tests that measure or cap the process's memory, which a sanitizer or an emulator would upset.
add_executable(resources_test resources/memory_cap.cc resources/long_run.cc
                              resources/footprint.cc)
target_link_libraries(resources_test PRIVATE test_main)
foreach(part MemoryCap LongRun Footprint)
  add_test(NAME resources.${part} COMMAND resources_test --gtest_filter=${part}.*)
endforeach()
