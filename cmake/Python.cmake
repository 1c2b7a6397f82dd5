# Puts Python's own LibTorch first on CMAKE_PREFIX_PATH, and sets BNDBM_TORCH_PYTHON. For pip, it
# also fetches those of the other libraries that the machine lacks.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT Python3_Development.Module_FOUND)
  message(FATAL_ERROR "The Python package needs Python's headers, and ${Python3_EXECUTABLE} has "
                      "none. On Debian and Ubuntu, install python3-dev.")
endif()

set(hooks ${PROJECT_SOURCE_DIR}/python/build_hooks)
execute_process(COMMAND ${Python3_EXECUTABLE} ${hooks}/pytorch.py COMMAND_ERROR_IS_FATAL ANY
  OUTPUT_VARIABLE torch_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
list(PREPEND CMAKE_PREFIX_PATH ${torch_prefix})
set(BNDBM_TORCH_CPU ${torch_prefix}/lib/libtorch_cpu.so)
set(BNDBM_TORCH_PYTHON ${torch_prefix}/lib/libtorch_python.so)

if(SKBUILD)
  bndbm_find_dependencies(QUIET)
  if(bndbm_missing)
    set(fetched ${PROJECT_BINARY_DIR}/fetched)
    execute_process(COMMAND ${Python3_EXECUTABLE} ${hooks}/fetch.py ${fetched} ${bndbm_missing}
      COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND CMAKE_PREFIX_PATH ${fetched})
  endif()
endif()
