find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(resume files/programs/resume.cc)
add_executable(model_file conformance/model_file.cc)
foreach(program resume model_file)
  target_link_libraries(${program} PRIVATE dynet_lite)
endforeach()

foreach(case Resume ModelFile)
  add_test(NAME files.${case}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/run_programs.py ${case})
  set_tests_properties(files.${case} PROPERTIES ENVIRONMENT
                       "RESUME=$<TARGET_FILE:resume>;MODEL_FILE=$<TARGET_FILE:model_file>")
endforeach()

# It replaces the allocator and some system calls, as a sanitizer does.
if(NOT DYNET_LITE_SANITIZE)
  add_executable(failing_system files/programs/failing_system.cc)
  target_link_libraries(failing_system PRIVATE test_main ${CMAKE_DL_LIBS})
  add_test(NAME files.FailingSystem COMMAND failing_system --gtest_brief=1)
endif()
