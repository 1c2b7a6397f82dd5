find_package(GTest REQUIRED)
find_package(Python3 COMPONENTS Interpreter)
include(GoogleTest)

add_executable(bndbm_tests)
bndbm_configure_glue(bndbm_tests)
bndbm_add_folder(bndbm_tests support learners main oracle process support)
bndbm_add_folder(bndbm_tests torch_ops
  element_test filters_test kernels_test learning_test narrow_test threads_test)
bndbm_add_folder(bndbm_tests devices host_settings_test training_test)
bndbm_add_folder(bndbm_tests engine gaussian_test groups_test ladder_test spins_test)
bndbm_add_folder(bndbm_tests inference energy_test partition_test)
bndbm_add_folder(bndbm_tests nn classifier_test complete_test conv_test dbm_test)
bndbm_add_folder(bndbm_tests training
  checkpoint_test conv_test finetune_test gradients_test group_test trainer_test trajectory_test
  tuning_test)
bndbm_add_folder(bndbm_tests measures measures_test)
bndbm_add_folder(bndbm_tests directed bayes_test gaussian_test sbn_test)
bndbm_add_folder(bndbm_tests io
  bif_test damage_test data_test formats_test fuzz_test images_test model_test typed_test)
bndbm_add_folder(bndbm_tests workflow alignments_test labels_test memory_test rows_test scale_test
  search_test tables_test)
bndbm_add_folder(bndbm_tests compatibility fixtures_test)
if(BNDBM_BUILD_PROGRAM)
  bndbm_add_folder(bndbm_tests cli classify_test device_test directed_test images_test
    interruption_test program_test streams_test tables_test tuning_test)
  add_dependencies(bndbm_tests bndbm_program)
  if(Python3_FOUND)
    add_test(NAME Docs.MatchTheCode
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py $<TARGET_FILE:bndbm_program>)
    add_test(NAME Boundary.IsKept
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/boundary_test.py $<TARGET_FILE:bndbm>)
  endif()
endif()
if(NOT BNDBM_CUDA)
  add_subdirectory(stand_in)
endif()
add_dependencies(bndbm_tests bndbm load_with_libtorch photographs)
target_link_libraries(bndbm_tests PRIVATE ${BNDBM_PARTS} GTest::gmock hwy::hwy ZLIB::ZLIB PNG::PNG)
target_compile_definitions(bndbm_tests PRIVATE
  HWY_DISABLED_TARGETS=${BNDBM_DISABLED_TARGETS}
  BNDBM_BIN="$<TARGET_FILE_DIR:load_with_libtorch>"
  BNDBM_LIBRARY="$<TARGET_FILE:bndbm>"
  BNDBM_MPIEXEC="$<$<BOOL:${MPI_CXX_FOUND}>:${MPIEXEC_EXECUTABLE}>"
  BNDBM_TESTS="${CMAKE_CURRENT_SOURCE_DIR}"
  BNDBM_PYTHON="${Python3_EXECUTABLE}")
gtest_discover_tests(bndbm_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# Both see the library as a user does.
foreach(name first_release write_fixtures)
  add_executable(bndbm_${name} compatibility/${name}.cpp)
  bndbm_configure_glue(bndbm_${name})
  target_link_libraries(bndbm_${name} PRIVATE bndbm)
endforeach()
set_target_properties(bndbm_write_fixtures PROPERTIES EXCLUDE_FROM_ALL ON)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/first_release)
add_test(NAME Compatibility.AProgramOfTheFirstReleaseRuns COMMAND bndbm_first_release
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/first_release)
