include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(public_headers ${headers})
set(internal_headers
    "^devices/(cpu|cuda|functors|source|system)/" "^devices/math/(exponential|gamma|normal|trig)" "^nodes/" "/engine/" "^params/files/"
    "^devices/(arena|arrays|built_in_functors|executable|layout|program|ranking)\\.h"
    "^devices/(loop|recorder|scratch|trace|tracer|update_rules|windows)\\.h" "/function/(compiled_graph|subgraph)"
    "/export/(c/|onnx/|frozen/frozen_graph)"
    "^devices/noise/(philox|transforms)" "/distributed/(mpi_communicator|network)"
    "^params/formats/(model_reader|pending|printable|safetensors_|text_|weights)"
    "/(building|composing|flush_output|loop_scope|population|pullback|scan_building|support|traced|user_op)\\.h"
    "/train/(checkpoint_file|data_parallel|memory_archive|rank_random|released_formats)"
    "/evolution/(search/|strategies/(cma_rules|vector_ops))")
foreach(pattern IN LISTS internal_headers)
  list(FILTER public_headers EXCLUDE REGEX ${pattern})
endforeach()
foreach(header IN LISTS public_headers)
  include_name_of(${header} name)
  get_filename_component(folder ${name} DIRECTORY)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dynet_lite)
install(TARGETS dynet_lite dynet_lite_precompiled EXPORT dynet_lite_targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT dynet_lite_targets NAMESPACE dynet_lite:: DESTINATION ${package_dir})
configure_package_config_file(cmake/dynet_lite-config.cmake.in dynet_lite-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(dynet_lite-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dynet_lite-config.cmake
              ${PROJECT_BINARY_DIR}/dynet_lite-config-version.cmake DESTINATION ${package_dir})

# Relative to the .pc file, so that the installed tree can be moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(BUILD_SHARED_LIBS)
  # The library has linked these itself.
  unset(pkgconfig_cuda)
  unset(pkgconfig_mpi)
  unset(pkgconfig_onnx)
endif()
configure_file(cmake/dynet_lite.pc.in dynet_lite.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dynet_lite.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
