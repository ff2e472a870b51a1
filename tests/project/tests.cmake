# Tests of the project's shape: its layers, its object files, and what it installs.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(here ${CMAKE_CURRENT_LIST_DIR})

add_test(NAME project.layering COMMAND Python3::Interpreter ${here}/layering.py ${PROJECT_SOURCE_DIR})
add_test(NAME project.portability
         COMMAND Python3::Interpreter ${here}/portability.py ${PROJECT_SOURCE_DIR})

foreach(isa IN LISTS instruction_sets)
  if(NOT isa STREQUAL "baseline")
    add_test(NAME project.weak_symbols.${isa} COMMAND_EXPAND_LISTS
             COMMAND Python3::Interpreter ${here}/weak_symbols.py ${CMAKE_NM} ${isa}
                     $<TARGET_OBJECTS:dynet_lite_kernels_${isa}>)
  endif()
endforeach()

add_test(NAME project.cuda_detection
         COMMAND Python3::Interpreter ${here}/cuda_detection.py ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR}
                 -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}")

# The manual's commands use Make, which is stricter about CUDA's targets than the Ninja of ./dev.
if(DYNET_LITE_CUDA)
  add_test(NAME project.cuda_makefiles
           COMMAND ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR} -B cuda_makefiles -G "Unix Makefiles"
                   -DDYNET_LITE_CUDA=ON -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}
                   -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                   "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}")
endif()

add_test(NAME project.links COMMAND Python3::Interpreter ${here}/manual.py)

# `./dev package` does what needs the library compiled again: a shared build, and FetchContent.
foreach(check headers find_package pkg_config deb manual)
  add_test(NAME project.installed.${check}
           COMMAND Python3::Interpreter ${here}/installed.py ${check} ${CMAKE_COMMAND}
                   ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} "${CMAKE_CXX_FLAGS}")
  # Each install rewrites the build folder's manifest.
  set_tests_properties(project.installed.${check} PROPERTIES RESOURCE_LOCK install
                                                             SKIP_RETURN_CODE 77)
endforeach()
