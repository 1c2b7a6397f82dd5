# The stand-in GPUs with the library's CUDA back end, which needs no CUDA header but in its runtime.
add_library(bndbm_stand_in OBJECT runtime.cpp)
bndbm_configure(bndbm_stand_in)
bndbm_add_folder(bndbm_stand_in . device memory ../../torch_ops/cuda/inference
  ../../torch_ops/cuda/learning)
# Jobs read their shared memory as floats and as quads.
target_compile_options(bndbm_stand_in PRIVATE -O2 -fno-strict-aliasing)
if(BNDBM_SANITIZE)
  bndbm_sanitize(bndbm_stand_in)
endif()
target_link_libraries(bndbm_tests PRIVATE bndbm_stand_in)
target_compile_definitions(bndbm_tests PRIVATE BNDBM_STAND_IN)

# On the second GPU, so that nothing can lean on the first being the current one.
foreach(suite Kernels RandomStream Device DeviceProgram)
  add_test(NAME StandIn.${suite} COMMAND bndbm_tests --gtest_filter=${suite}.*)
  set_tests_properties(StandIn.${suite} PROPERTIES ENVIRONMENT BNDBM_TEST_DEVICE=cuda:1)
endforeach()

if(BNDBM_BUILD_PROGRAM)
  add_executable(bndbm_on_stand_in)
  bndbm_configure(bndbm_on_stand_in)
  target_link_libraries(bndbm_on_stand_in PRIVATE bndbm_commands ${BNDBM_PARTS} bndbm_stand_in)
  add_dependencies(bndbm_tests bndbm_on_stand_in)
endif()
