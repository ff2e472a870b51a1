find_package(ZLIB REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
if(support_sources)
  add_library(example_support STATIC ${support_sources})
  target_include_directories(example_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(example_support PUBLIC dynet_lite PRIVATE ZLIB::ZLIB)
  link_libraries(example_support)
endif()

# One program for each .cc file, under its name.
file(GLOB programs CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dynet_lite Threads::Threads)
endforeach()
