# DYNET_LITE_SANITIZE is address (AddressSanitizer with UBSan), fuzzer (the same, instrumented for
# libFuzzer) or thread. The first error ends the program.
set(sanitized_kernel_flags -O1)
if(DYNET_LITE_SANITIZE MATCHES "^(address|fuzzer)$")
  set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(DYNET_LITE_GUARD_ARENAS _GLIBCXX_ASSERTIONS)
  # These would check each vector that should be in a register, and keep it out of one.
  list(APPEND sanitized_kernel_flags -fno-sanitize=null,alignment,object-size,vptr
                                     -fno-sanitize-address-use-after-scope)
elseif(DYNET_LITE_SANITIZE STREQUAL "thread")
  set(sanitizer_flags -fsanitize=thread)
else()
  message(FATAL_ERROR "DYNET_LITE_SANITIZE is ${DYNET_LITE_SANITIZE}; use address, fuzzer or thread")
endif()
add_compile_options(${sanitizer_flags} -g1 -fno-omit-frame-pointer)
add_link_options(${sanitizer_flags})

# Optimising instrumented code takes longer than the tests would gain. NDEBUG goes too.
set(CMAKE_CXX_FLAGS_RELEASE -O0)
if(DYNET_LITE_SANITIZE STREQUAL "fuzzer")
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  set(has_parsers "$<IN_LIST:$<TARGET_PROPERTY:NAME>,dynet_lite$<SEMICOLON>example_support>")
  add_compile_options($<${has_parsers}:-fsanitize=fuzzer-no-link>)
endif()

# One instruction set is built, as the others are the same text with more lanes or fewer, and each
# takes minutes to instrument and to run. Races do not depend on the lanes at all. A sanitized
# kernel leaves shared functions out of line, so this CPU must be able to run the set that is built.
set(unsanitized_sets avx512)
include(CheckCXXSourceRuns)
check_cxx_source_runs([[int main() { return !__builtin_cpu_supports("avx2"); }]] has_avx2)
if(DYNET_LITE_SANITIZE STREQUAL "thread" OR NOT has_avx2)
  list(APPEND unsanitized_sets avx2)
else()
  list(APPEND unsanitized_sets baseline)
endif()
