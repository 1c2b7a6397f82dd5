# The install rules and the CPack archive. Every path in them is relative, except LibTorch's.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bndbm)
set(pretrained_dir ${CMAKE_INSTALL_DATADIR}/bndbm/pretrained)

set_target_properties(bndbm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS bndbm EXPORT bndbm)
if(BNDBM_BUILD_PROGRAM)
  file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(bndbm_program PROPERTIES
    INSTALL_RPATH $ORIGIN/${library_dir} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS bndbm_program)
endif()
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY examples/pretrained/ DESTINATION ${pretrained_dir})
install(DIRECTORY docs TYPE DOC)
install(FILES LICENSE README.md TYPE DOC)

install(EXPORT bndbm NAMESPACE bndbm:: FILE bndbmTargets.cmake DESTINATION ${config_dir})
configure_package_config_file(cmake/bndbmConfig.cmake.in package/bndbmConfig.cmake
  INSTALL_DESTINATION ${config_dir} PATH_VARS pretrained_dir)
write_basic_package_version_file(package/bndbmConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/LibTorch.cmake ${PROJECT_BINARY_DIR}/package/bndbmConfig.cmake
  ${PROJECT_BINARY_DIR}/package/bndbmConfigVersion.cmake DESTINATION ${config_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    bndbm-${PROJECT_VERSION}-torch${BNDBM_TORCH_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
