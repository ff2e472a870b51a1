find_package(ZLIB)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
if(NOT ZLIB_FOUND OR NOT CLI11_INCLUDE_DIR OR NOT STB_INCLUDE_DIR)
  message(WARNING "The examples are left out, as they need zlib, CLI11 and stb. On Debian, install "
                  "zlib1g-dev, libcli11-dev and libstb-dev; or pass -DDYNET_LITE_EXAMPLES=OFF.")
  set(DYNET_LITE_EXAMPLES OFF PARENT_SCOPE)
  return()
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(example_support STATIC ${support_sources})
target_include_directories(example_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(example_support PUBLIC SAMPLE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(example_support PUBLIC dynet_lite Threads::Threads PRIVATE ZLIB::ZLIB)
target_include_directories(example_support SYSTEM PRIVATE ${CLI11_INCLUDE_DIR} ${STB_INCLUDE_DIR})
# These run once, and optimising the libraries in them would take longer than all the rest.
set_source_files_properties(support/command_line.cc support/png.cc PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_UNITY_BUILD_INCLUSION ON)

# One program for each .cc file, under its name.
file(GLOB programs CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_support)
endforeach()
