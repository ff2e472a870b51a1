# The Python package. It is assembled in this folder of the build tree, which so works as a
# PYTHONPATH, and pip installs it from there.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cc)
# The stable ABI is used from Python 3.12 on. The domain keeps nanobind's types, for which the
# package registers a way to be pickled, apart from those of other extensions.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN dynet_lite ${bindings})
target_link_libraries(_core PRIVATE dynet_lite)
target_compile_options(_core PRIVATE -fno-plt)
target_compile_definitions(_core PRIVATE DYNET_LITE_VERSION="${PROJECT_VERSION}")
# Another copy of the library in the process, such as DyNet itself, must not meet this one.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${site}/_dynet)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${site}/${module} COPYONLY)
endforeach()

nanobind_add_stub(python_stubs MODULE _dynet._core RECURSIVE INCLUDE_PRIVATE DEPENDS _core
                  PYTHON_PATH ${site} OUTPUT_PATH ${site}/_dynet
                  OUTPUT ${site}/_dynet/_core/__init__.pyi)

if(SKBUILD)
  install(DIRECTORY ${site}/ DESTINATION . COMPONENT python PATTERN __pycache__ EXCLUDE)
endif()
