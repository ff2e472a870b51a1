find_package(ZLIB REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(example_support STATIC ${support_sources})
target_include_directories(example_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(example_support PUBLIC SAMPLE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(example_support PUBLIC dynet_lite Threads::Threads PRIVATE ZLIB::ZLIB)

# One program for each .cc file, under its name.
file(GLOB programs CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_support)
endforeach()
