# Someone else's project. It takes bndbm from GIT_URL if that is set, else from an installed package.
cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(bndbm GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(bndbm)
else()
  find_package(bndbm REQUIRED)
endif()

add_executable(app app.cpp)
target_link_libraries(app PRIVATE bndbm::bndbm)

if(TARGET bndbm_tests OR TARGET bndbm_program OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "bndbm has added targets or a build type to its user's project")
endif()
