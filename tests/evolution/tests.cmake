if(DYNET_LITE_EXAMPLES)
  foreach(task cartpole acrobot mountain_car)
    add_test(NAME examples.classic_control.${task}
             COMMAND classic_control --dynet-seed 1 --task ${task} --output ${task}.svg)
    set_tests_properties(examples.classic_control.${task}
                         PROPERTIES PASS_REGULAR_EXPRESSION "fresh episodes, which meets")
  endforeach()
endif()

if(NOT DYNET_LITE_SANITIZE)  # It replaces the allocator, as a sanitizer does.
  add_executable(evolution_no_memory evolution/programs/no_memory.cc)
  target_link_libraries(evolution_no_memory PRIVATE test_main)
  add_test(NAME evolution.NoMemory COMMAND evolution_no_memory --gtest_brief=1)
endif()
