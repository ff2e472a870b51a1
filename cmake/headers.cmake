# Lays the headers out as they are installed, so that only dynet/ and dynet_lite/ enter anyone's
# include path: devices/dim.h is included as "dynet_lite/devices/dim.h".
set(include_root ${PROJECT_BINARY_DIR}/include)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     devices/*.h params/*.h nodes/*.h dynet_lite/*.h dynet/*.h)

function(include_name_of header result)
  string(REGEX REPLACE "^(devices|params|nodes)/" "dynet_lite/\\1/" name ${header})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${include_root})
foreach(header IN LISTS headers)
  include_name_of(${header} name)
  get_filename_component(folder ${include_root}/${name} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${include_root}/${name} SYMBOLIC)
endforeach()
