set(vector_kernels contrast elementwise few_rows filters gibbs groups margins mean_field
  narrow_contrast narrow_mean_field product)
list(TRANSFORM vector_kernels REPLACE ".+" "cpu/\\0.cpp")
add_library(bndbm_ops OBJECT
  cpu/cores.cpp cpu/course.cpp cpu/kernels.cpp cpu/learning.cpp cpu/normalization.cpp
  cpu/threads.cpp cpu/workspace.cpp ${vector_kernels})
bndbm_add_folder(bndbm_ops . ops schemas meta/kernels meta/learning reference/filters
  reference/kernels reference/learning)
bndbm_configure(bndbm_ops)
target_link_libraries(bndbm_ops PRIVATE hwy::hwy)
# A project that takes this one in may have no build type, and unoptimized kernels are of no use.
target_compile_options(bndbm_ops PRIVATE $<$<CONFIG:>:-O3>)

# The kernels keep vectors in arrays, which SVE and RISC-V vectors cannot be, and only one gains from
# the extensions beyond base AVX-512. Highway numbers its targets by bits: these are bits 0 to 7
# (above AVX3), 12 (SSSE3), 15 to 24 (SVE) and 37 (RVV). Bit 7 has VNNI.
set(disabled_targets 0x2001FF90FFLL)
set(with_vnni cpu/narrow_mean_field.cpp)
list(REMOVE_ITEM vector_kernels ${with_vnni})
set_source_files_properties(${vector_kernels} PROPERTIES
  COMPILE_DEFINITIONS HWY_DISABLED_TARGETS=${disabled_targets})
set_source_files_properties(${with_vnni} PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=0x2001FF907FLL;HWY_WANT_AVX3_DL")
set(BNDBM_DISABLED_TARGETS ${disabled_targets} PARENT_SCOPE)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC then interleaves the draws of neighbouring vectors, each a long chain of dependencies.
  set_source_files_properties(cpu/gibbs.cpp PROPERTIES COMPILE_OPTIONS
    "-fschedule-insns;-fsched-pressure")
  # These passes keep second copies of integer sums, for which the tiles have no registers.
  set_property(SOURCE cpu/gibbs.cpp cpu/narrow_contrast.cpp cpu/narrow_mean_field.cpp APPEND
    PROPERTY COMPILE_OPTIONS -fno-tree-pre -fno-tree-reassoc)
endif()

if(BNDBM_SANITIZE)
  target_compile_definitions(bndbm_ops PRIVATE BNDBM_SANITIZE)
  bndbm_sanitize(bndbm_ops)
endif()

if(BNDBM_CUDA)
  if(NOT EXISTS ${BNDBM_TORCH_LIBRARY_DIR}/libtorch_cuda.so)
    message(FATAL_ERROR "BNDBM_CUDA needs a LibTorch with CUDA, and the one in "
                        "${BNDBM_TORCH_LIBRARY_DIR} has none.")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(bndbm_ops PRIVATE cuda/runtime.cu)
  bndbm_add_folder(bndbm_ops cuda inference learning)
  set_target_properties(bndbm_ops PROPERTIES CUDA_STANDARD 20 POSITION_INDEPENDENT_CODE ON)
  # Nothing refers to libtorch_cuda by name: it registers ATen's CUDA kernels as it loads.
  target_link_libraries(bndbm_ops PUBLIC CUDA::cudart
    "-Wl,--push-state,--no-as-needed,${BNDBM_TORCH_LIBRARY_DIR}/libtorch_cuda.so,--pop-state")
endif()
