# DYNET_LITE_ONNX is on if ONNX's schema and protobuf are found. Their absence is not cached, so that
# they are seen once installed.
if(DYNET_LITE_ONNX OR NOT DEFINED DYNET_LITE_ONNX)
  find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h)
  find_library(ONNX_PROTO_LIBRARY onnx_proto)
  find_package(Protobuf QUIET)
  if(ONNX_INCLUDE_DIR AND ONNX_PROTO_LIBRARY AND Protobuf_FOUND AND NOT CMAKE_CROSSCOMPILING)
    option(DYNET_LITE_ONNX "Export functions as ONNX models" ON)
  elseif(DYNET_LITE_ONNX)
    message(FATAL_ERROR "DYNET_LITE_ONNX needs ONNX and protobuf; on Debian, install libonnx-dev and "
                        "libprotobuf-dev")
  endif()
endif()

file(GLOB onnx_sources CONFIGURE_DEPENDS dynet_lite/export/onnx/*.cc dynet_lite/export/export_onnx.cc)
if(NOT DYNET_LITE_ONNX)
  set_source_files_properties(${onnx_sources} PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()
set_source_files_properties(dynet_lite/export/no_onnx.cc PROPERTIES HEADER_FILE_ONLY ON)
target_include_directories(dynet_lite SYSTEM PRIVATE ${ONNX_INCLUDE_DIR} ${Protobuf_INCLUDE_DIRS})
target_compile_definitions(dynet_lite PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
# A program that never calls export_onnx does not load them, as that has an object of its own.
set_source_files_properties(dynet_lite/export/export_onnx.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(onnx_libraries ${begin_as_needed} ${ONNX_PROTO_LIBRARY} ${Protobuf_LIBRARY} ${end_as_needed})
target_link_libraries(dynet_lite PRIVATE ${onnx_libraries})
list(JOIN onnx_libraries " " pkgconfig_onnx)
