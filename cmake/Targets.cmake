# The settings that all of our own targets share. None of them reaches a user's target.
function(bndbm_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  # Header-only, because the torch wheel puts its own copy of fmt's headers on the include path.
  target_link_libraries(${target} PRIVATE bndbm::libtorch fmt::fmt-header-only)
  # at::parallel_for needs OpenMP in our own code, and then the runtime that LibTorch came with.
  if(EXISTS ${BNDBM_TORCH_LIBRARY_DIR}/libgomp.so.1 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp>)
    target_link_libraries(${target} PRIVATE ${BNDBM_TORCH_LIBRARY_DIR}/libgomp.so.1)
  else()
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  set(flags -fPIC -Wall -Wextra)
  if(BNDBM_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(BNDBM_SANITIZE)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF DEFINE_SYMBOL ""
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(bndbm_sanitize target)
  target_compile_options(${target} PRIVATE
    -O1 -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
endfunction()

# For code that only calls LibTorch. Parsing LibTorch's headers is most of its build time, so they
# are precompiled once, and each folder is compiled as one unit.
function(bndbm_configure_glue target)
  bndbm_configure(${target})
  target_compile_options(${target} PRIVATE $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O1>)
  if(target STREQUAL "bndbm_objects")
    target_precompile_headers(${target} PRIVATE <torch/torch.h> <fmt/format.h> <nlohmann/json.hpp>)
  else()
    target_precompile_headers(${target} REUSE_FROM bndbm_objects)
  endif()
  target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
endfunction()

# bndbm_add_folder(target folder name...) adds folder/name.cpp for each name, as one unit.
function(bndbm_add_folder target folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.cpp" OUTPUT_VARIABLE sources)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endfunction()
