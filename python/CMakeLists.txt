# pybind11 is the copy that comes with PyTorch's headers, so both sides agree on how tensors cross.
Python3_add_library(bndbm_python MODULE WITH_SOABI)
bndbm_configure_glue(bndbm_python)
bndbm_add_folder(bndbm_python binding bayes data models module results settings training)
target_link_libraries(bndbm_python PRIVATE bndbm ${BNDBM_TORCH_PYTHON})
set_target_properties(bndbm_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/lib)
configure_file(_bndbm_launcher.py _bndbm_launcher.py @ONLY)

# The wheel's files. It carries the libraries that a bare machine lacks, but not LibTorch.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS bndbm_python DESTINATION bndbm ${in_wheel})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_bndbm_launcher.py DESTINATION . ${in_wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/pretrained DESTINATION bndbm ${in_wheel})
install(CODE "
  set(library \"$<TARGET_FILE:bndbm>\")
  set(soname \"$<TARGET_SONAME_FILE_NAME:bndbm>\")
  set(program \"$<TARGET_FILE:bndbm_program>\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake\")" ${in_wheel})
