add_library(bndbm SHARED)
add_library(bndbm::bndbm ALIAS bndbm)
bndbm_configure_glue(bndbm)

# The readers see files from anywhere, so the sanitizers cover them as they do the kernels.
set(readers bndbm)
if(BNDBM_SANITIZE)
  set(readers bndbm_readers)
  add_library(bndbm_readers OBJECT)
  bndbm_configure(bndbm_readers)
  bndbm_sanitize(bndbm_readers)
  target_link_libraries(bndbm_readers PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
  target_link_libraries(bndbm PRIVATE bndbm_readers)
endif()
bndbm_add_folder(${readers} storage file safetensors stored versions)
bndbm_add_folder(${readers} io/data arrays cells csv data limits records writer)
bndbm_add_folder(${readers} io/bayes reader states tokens writer)

bndbm_add_folder(bndbm engine annealing bernoulli dense enumeration machine sweep tempering units)
bndbm_add_folder(bndbm inference clamped energy partition)
bndbm_add_folder(bndbm nn classifier complete dbm description fold input layer layout recipe rows)
bndbm_add_folder(bndbm training adam ascent checkpoint divergence finetune gradients group loop
  negative_phase pretraining statistics trainer)
bndbm_add_folder(bndbm measures health likelihood probe)
bndbm_add_folder(bndbm directed description importance
  bayes/elimination bayes/graph bayes/network bayes/sampling
  gaussian/estimators gaussian/learning gaussian/network
  sbn/exact sbn/learning sbn/network sbn/passes)
bndbm_add_folder(bndbm io model pictures report script_directed script_source torchscript)
target_include_directories(bndbm PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bndbm PUBLIC bndbm::libtorch PRIVATE bndbm_ops PNG::PNG ZLIB::ZLIB)

if(BNDBM_BUILD_PROGRAM)
  find_package(CLI11 2.1 REQUIRED)
  add_executable(bndbm_program)
  bndbm_configure_glue(bndbm_program)
  bndbm_add_folder(bndbm_program cli bayes complete convert evaluate evaluate_directed features info
    inputs labels layers predict probe sample)
  bndbm_add_folder(bndbm_program cli/train
    dbm directed finetune log progress supervisor train world)
  target_sources(bndbm_program PRIVATE cli/arguments.cpp cli/main.cpp)
  set_source_files_properties(cli/arguments.cpp cli/main.cpp PROPERTIES UNITY_GROUP parser)
  target_compile_definitions(bndbm_program PRIVATE BNDBM_VERSION="${PROJECT_VERSION}")
  target_link_libraries(bndbm_program PRIVATE bndbm CLI11::CLI11)
  set_target_properties(bndbm_program PROPERTIES OUTPUT_NAME bndbm)
  if(MPI_CXX_FOUND)
    target_compile_definitions(bndbm_program PRIVATE BNDBM_MPI)
    target_link_libraries(bndbm_program PRIVATE MPI::MPI_CXX)
  endif()
endif()
