# Run as the wheel is installed. Copies `library`, `program` and the small libraries that they need
# into one folder, where they find each other. A wheel holds no links, so each has its SONAME.
set(folder ${CMAKE_INSTALL_PREFIX}/bndbm/lib)
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
  PRE_INCLUDE_REGEXES "^lib(hwy|jpeg|png)" PRE_EXCLUDE_REGEXES ".")

function(bundle file name)
  file(REAL_PATH ${file} file)
  file(INSTALL ${file} DESTINATION ${folder} TYPE PROGRAM RENAME ${name})
endfunction()

foreach(file IN LISTS needed)
  cmake_path(GET file FILENAME name)
  bundle(${file} ${name})
endforeach()
bundle(${library} ${soname})
bundle(${program} bndbm)
foreach(name ${soname} bndbm)
  file(RPATH_SET FILE ${folder}/${name} NEW_RPATH $ORIGIN)
endforeach()
