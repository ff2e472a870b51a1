# ./dev test makes that environment, with NumPy, ONNX and ONNX Runtime.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(TEST_PYTHON python PATHS ${PROJECT_BINARY_DIR}/venv/bin NO_DEFAULT_PATH)
if(NOT TEST_PYTHON)
  set(TEST_PYTHON ${Python3_EXECUTABLE})
endif()

set(formats C)
if(DYNET_LITE_ONNX)
  list(APPEND formats Onnx)
endif()
foreach(format IN LISTS formats)
  add_test(NAME export.${format} COMMAND ${TEST_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/run_exports.py ${format})
  set_tests_properties(export.${format} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT OPS_TEST=$<TARGET_FILE:ops_test>)
endforeach()
