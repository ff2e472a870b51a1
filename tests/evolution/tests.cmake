if(DYNET_LITE_EXAMPLES)
  foreach(task cartpole acrobot mountain_car)
    add_test(NAME examples.classic_control.${task}
             COMMAND classic_control --dynet-seed 1 --task ${task} --output ${task}.svg)
    set_tests_properties(examples.classic_control.${task}
                         PROPERTIES PASS_REGULAR_EXPRESSION "fresh episodes, which meets")
  endforeach()
endif()
