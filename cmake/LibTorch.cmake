# Defines the target bndbm::libtorch, and BNDBM_TORCH_VERSION and BNDBM_TORCH_LIBRARY_DIR.
#
# This looks for LibTorch's files on CMAKE_PREFIX_PATH or beside Torch_DIR. It does not call
# find_package(Torch), which fails on a CUDA build of LibTorch where there is no CUDA toolkit.
function(bndbm_find_libtorch)
  set(hints ${Torch_ROOT} ${TORCH_INSTALL_PREFIX})
  if(Torch_DIR)
    list(APPEND hints ${Torch_DIR}/../../..)
  endif()
  # Python's torch.utils.cmake_prefix_path names the folder share/cmake.
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    list(APPEND hints ${prefix} ${prefix}/../..)
  endforeach()
  find_library(BNDBM_TORCH_CPU torch_cpu HINTS ${hints} ${ARGN} PATH_SUFFIXES lib)
  if(NOT BNDBM_TORCH_CPU)
    message(FATAL_ERROR "bndbm needs LibTorch 2.11 to 2.16 and found none. Add its folder, the one "
                        "that holds lib and include, to CMAKE_PREFIX_PATH.")
  endif()
  cmake_path(GET BNDBM_TORCH_CPU PARENT_PATH lib)
  cmake_path(GET lib PARENT_PATH root)
  set(api ${root}/include/torch/csrc/api/include)

  file(STRINGS ${root}/include/torch/headeronly/version.h lines
       REGEX "define TORCH_VERSION_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers . version)
  if(version VERSION_LESS 2.11)
    message(FATAL_ERROR "bndbm needs LibTorch 2.11 to 2.16, but ${root} holds ${version}.")
  endif()
  set(BNDBM_TORCH_VERSION ${version} PARENT_SCOPE)
  set(BNDBM_TORCH_LIBRARY_DIR ${lib} PARENT_SCOPE)

  if(NOT TARGET bndbm::libtorch)
    set(suffix ${CMAKE_SHARED_LIBRARY_SUFFIX})
    add_library(bndbm::libtorch INTERFACE IMPORTED GLOBAL)
    target_compile_features(bndbm::libtorch INTERFACE cxx_std_20)
    target_include_directories(bndbm::libtorch INTERFACE ${root}/include ${api})
    target_link_libraries(bndbm::libtorch INTERFACE ${BNDBM_TORCH_CPU} ${lib}/libc10${suffix})
    # conda-forge's LibTorch needs the newer libstdc++ that lies beside it.
    if(EXISTS ${lib}/libstdc++.so.6)
      target_link_libraries(bndbm::libtorch INTERFACE ${lib}/libstdc++.so.6)
    endif()
  endif()
endfunction()
