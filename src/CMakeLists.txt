# All of the library but its ops. Tests of private parts link these objects, and users the library.
add_library(bndbm_objects OBJECT)
bndbm_configure_glue(bndbm_objects)
target_link_libraries(bndbm_objects PUBLIC JPEG::JPEG PNG::PNG ZLIB::ZLIB)
set(parts bndbm_ops bndbm_objects)

# The readers see files from anywhere, so the sanitizers cover them as they do the kernels.
set(readers bndbm_objects)
if(BNDBM_SANITIZE)
  set(readers bndbm_readers)
  add_library(bndbm_readers OBJECT)
  bndbm_configure(bndbm_readers)
  bndbm_sanitize(bndbm_readers)
  target_link_libraries(bndbm_readers PRIVATE nlohmann_json::nlohmann_json JPEG::JPEG PNG::PNG
    ZLIB::ZLIB)
  list(APPEND parts bndbm_readers)
endif()
set(BNDBM_PARTS ${parts} PARENT_SCOPE)
bndbm_add_folder(${readers} storage archive file safetensors scratch stored text versions zip)
bndbm_add_folder(${readers} io/data arrays body cells columns csv frame heading label_file labels
  limits read_report records scale table weights writer)
bndbm_add_folder(${readers} io/typed alignment bins codec heading notation profile sheet table types)
bndbm_add_folder(${readers} io/images decode folder jpeg pixels png)
bndbm_add_folder(${readers} io/bayes reader states tokens writer)

bndbm_add_folder(bndbm_objects engine
  annealing bernoulli convolution dense enumeration gaps gaussian hops ladder machine softmax sweep
  tempering units)
bndbm_add_folder(bndbm_objects inference clamped energy partition)
bndbm_add_folder(bndbm_objects nn
  classes classifier complete dbm description fold health images input late_check layer layer_choice
  layout recipe reservoir rows schema standardization)
bndbm_add_folder(bndbm_objects nn/conv description geometry inference intake modules)
bndbm_add_folder(bndbm_objects training
  adam ascent checkpoint dense_pupil directions divergence finetune gradients group group_ascent
  linear_start logistic loop phases noise plan pretraining rare_classes statistics trainer
  trajectory verdict watch)
bndbm_add_folder(bndbm_objects training/conv crops learning pupil whitening)
bndbm_add_folder(bndbm_objects directed description importance watched
  bayes/elimination bayes/graph bayes/learning bayes/network bayes/posterior bayes/sampling
  gaussian/estimators gaussian/learning gaussian/network
  sbn/exact sbn/learning sbn/network sbn/passes)
bndbm_add_folder(bndbm_objects measures
  controls couplings directed health image_probe likelihood mixing probe)
bndbm_add_folder(bndbm_objects io
  data histograms model pictures report script_conv script_directed script_source torchscript)
bndbm_add_folder(bndbm_objects workflow
  completion defaults given images inputs journal log outputs samples scores search)

add_library(bndbm SHARED)
add_library(bndbm::bndbm ALIAS bndbm)
bndbm_configure(bndbm)
target_include_directories(bndbm PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bndbm PUBLIC bndbm::libtorch PRIVATE ${parts})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(bndbm PRIVATE LINKER:--version-script=${exports})
# Options and modules are laid out in the headers, so each minor release has its own binary interface.
set_target_properties(bndbm PROPERTIES LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(BNDBM_BUILD_PROGRAM)
  add_library(bndbm_commands OBJECT)
  bndbm_configure_glue(bndbm_commands)
  bndbm_add_folder(bndbm_commands cli bayes complete convert couplings evaluate features info notices
    predict probe sample score
    train/conv_flags train/dbm_flags train/finetune train/progress train/supervisor train/train
    train/trials train/world)
  target_sources(bndbm_commands PRIVATE cli/arguments.cpp cli/main.cpp)
  set_source_files_properties(cli/arguments.cpp cli/main.cpp PROPERTIES UNITY_GROUP parser)
  target_compile_definitions(bndbm_commands PRIVATE BNDBM_VERSION="${PROJECT_VERSION}")
  target_link_libraries(bndbm_commands PRIVATE CLI11::CLI11)
  if(MPI_CXX_FOUND)
    target_compile_definitions(bndbm_commands PRIVATE BNDBM_MPI)
    target_link_libraries(bndbm_commands PRIVATE MPI::MPI_CXX)
  endif()

  add_executable(bndbm_program)
  bndbm_configure(bndbm_program)
  target_link_libraries(bndbm_program PRIVATE bndbm_commands bndbm)
  set_target_properties(bndbm_program PROPERTIES OUTPUT_NAME bndbm)
endif()
