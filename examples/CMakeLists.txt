function(bndbm_add_example name)
  add_executable(${name} ${name}.cpp)
  bndbm_configure_glue(${name})
  target_link_libraries(${name} PRIVATE bndbm::bndbm)
  add_test(NAME Examples.${name} COMMAND ${name} ${ARGN})
endfunction()

bndbm_add_example(train_in_app)
bndbm_add_example(pretrained_features ${CMAKE_CURRENT_SOURCE_DIR}/pretrained/fashion-mnist.pt)
bndbm_add_example(finetune_classifier)
bndbm_add_example(table)
bndbm_add_example(protein_family)
bndbm_add_example(bayesian_network)
bndbm_add_example(sigmoid_belief_network)
bndbm_add_example(gaussian_network)

# The tests give it a folder.
add_executable(photographs photographs.cpp)
bndbm_configure_glue(photographs)
target_link_libraries(photographs PRIVATE bndbm::bndbm)

# It links LibTorch and not this library. The tests compare its output with ours.
add_executable(load_with_libtorch load_with_libtorch.cpp)
bndbm_configure_glue(load_with_libtorch)
