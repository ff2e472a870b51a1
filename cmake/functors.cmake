# Collects every struct in devices/functors/ into all_functors.h, so that a new one needs no
# registration.
set(generated_root ${PROJECT_BINARY_DIR}/generated)

file(GLOB functor_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} devices/functors/*.h)
set(functor_includes "")
set(functor_names "")
foreach(header IN LISTS functor_headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  string(APPEND functor_includes "#include \"dynet_lite/${header}\"\n")
  file(STRINGS ${header} structs REGEX "^struct [A-Za-z0-9]+")
  list(TRANSFORM structs REPLACE "^struct ([A-Za-z0-9]+).*" "\\1")
  list(APPEND functor_names ${structs})
endforeach()
list(JOIN functor_names ", " functor_names)

file(CONFIGURE OUTPUT ${generated_root}/all_functors.h @ONLY CONTENT [[
#pragma once
#include "dynet_lite/devices/functor.h"
@functor_includes@
namespace dynet::math {
using AllFunctors = FunctorList<@functor_names@>;
}
]])
include_directories(${generated_root})
