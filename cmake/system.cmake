# All that the build knows of the operating system. A port adds a branch here and a file to
# devices/system/.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(system_source devices/system/linux.cc)
  set(cuda_system_libraries -ldl -lrt)
  # Around libraries that a program loads only if it calls them.
  set(begin_as_needed -Wl,--push-state,--as-needed)
  set(end_as_needed -Wl,--pop-state)
else()
  message(FATAL_ERROR "dynet_lite supports Linux, not ${CMAKE_SYSTEM_NAME}. "
                      "docs/installing.md tells what a port needs.")
endif()
