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
