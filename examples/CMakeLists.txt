add_executable(train_in_app train_in_app.cpp)
bndbm_configure_glue(train_in_app)
target_link_libraries(train_in_app PRIVATE bndbm::bndbm)
add_test(NAME Examples.TrainInApp COMMAND train_in_app)

# It links LibTorch and not this library. The tests compare its output with ours.
add_executable(load_with_libtorch load_with_libtorch.cpp)
bndbm_configure_glue(load_with_libtorch)
