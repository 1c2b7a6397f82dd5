add_library(bndbm_ops OBJECT
  cpu/kernels.cpp cpu/workspace.cpp cpu/elementwise.cpp cpu/filters.cpp cpu/gibbs.cpp
  cpu/groups.cpp cpu/margins.cpp cpu/mean_field.cpp cpu/product.cpp)
bndbm_add_folder(bndbm_ops . ops schemas meta/kernels meta/learning reference/filters
  reference/kernels reference/learning)
bndbm_configure(bndbm_ops)
target_link_libraries(bndbm_ops PRIVATE hwy::hwy)
# A project that takes this one in may have no build type, and unoptimized kernels are of no use.
target_compile_options(bndbm_ops PRIVATE $<$<CONFIG:>:-O3>)

# The kernels keep vectors in arrays, which SVE and RISC-V vectors cannot be, and gain nothing from
# the extensions beyond base AVX-512. Highway numbers its targets by bits: these are bits 0 to 7
# (above AVX3), 12 (SSSE3), 15 to 24 (SVE) and 37 (RVV).
set(disabled_targets 0x2001FF90FFLL)
target_compile_definitions(bndbm_ops PRIVATE HWY_DISABLED_TARGETS=${disabled_targets})
set(BNDBM_DISABLED_TARGETS ${disabled_targets} PARENT_SCOPE)

# GCC then interleaves the draws of neighbouring vectors, each a long chain of dependencies.
set_source_files_properties(cpu/gibbs.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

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
