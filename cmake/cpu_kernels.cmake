# Compiles devices/cpu/kernels/ once for each instruction set, each into its own namespace.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(known_sets baseline avx2 avx512)
  # Highway demands each of these, and devices/cpu/instruction_sets.cc asks the CPU for them.
  set(baseline_flags -mssse3)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mf16c -maes -mpclmul -mtune=skylake)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
else()
  set(known_sets baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # Highway 1.0's NEON functions inline only into code that may use AES. No kernel does use it.
    set(baseline_flags -march=armv8-a+crypto)
  endif()
endif()

set(instruction_sets ${known_sets})
list(REMOVE_ITEM instruction_sets ${unsanitized_sets})
if(DYNET_LITE_ISA STREQUAL "native")
  include(CheckCXXSourceRuns)
  set(avx2_feature avx2)
  set(avx512_feature avx512vl)
  set(best_set baseline)
  list(REMOVE_ITEM instruction_sets baseline)
  foreach(isa IN LISTS instruction_sets)
    check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${${isa}_feature}\"); }"
                          has_${isa})
    if(has_${isa})
      set(best_set ${isa})
    endif()
  endforeach()
  set(instruction_sets ${best_set})
elseif(DYNET_LITE_ISA IN_LIST instruction_sets)
  set(instruction_sets ${DYNET_LITE_ISA})
elseif(DYNET_LITE_ISA)
  list(JOIN instruction_sets ", " choices)
  message(FATAL_ERROR "DYNET_LITE_ISA is ${DYNET_LITE_ISA}; use ${choices} or native")
endif()
foreach(isa IN LISTS known_sets)
  if(NOT isa IN_LIST instruction_sets)
    string(TOUPPER DYNET_LITE_WITHOUT_${isa} left_out)
    set_property(SOURCE devices/cpu/instruction_sets.cc APPEND PROPERTY COMPILE_DEFINITIONS ${left_out})
  endif()
endforeach()

file(GLOB kernel_sources CONFIGURE_DEPENDS devices/cpu/kernels/*.cc)
# GCC does not interleave independent chains of arithmetic on x86 unless told to.
set_source_files_properties(devices/cpu/kernels/noise.cc PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
set(kernel_objects "")
foreach(isa IN LISTS instruction_sets)
  set(target dynet_lite_kernels_${isa})
  add_library(${target} OBJECT ${kernel_sources})
  target_include_directories(${target} PRIVATE ${include_root})
  target_include_directories(${target} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  # Under a sanitizer Highway would turn on its assertions, which need its compiled library.
  target_compile_definitions(${target} PRIVATE DYNET_ISA=${isa} HWY_COMPILE_ONLY_STATIC
                                               HWY_IS_DEBUG_BUILD=0)
  # Optimised in every build type: an inline function left out of line here could be the copy that
  # the linker keeps for a CPU without these instructions.
  target_compile_options(${target} PRIVATE -O3 ${${isa}_flags} ${sanitized_kernel_flags})
  list(APPEND kernel_objects $<TARGET_OBJECTS:${target}>)
endforeach()
