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

# The docs' C++, and a program that was written for the first release.
if(MORE_SOURCES)
  file(GLOB parts ${MORE_SOURCES}/part_*.cpp)
  add_library(parts SHARED ${parts})
  target_link_libraries(parts PRIVATE bndbm::bndbm)
  target_link_options(parts PRIVATE LINKER:--no-undefined)
  file(GLOB programs ${MORE_SOURCES}/program_*.cpp)
  foreach(source IN LISTS programs)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE bndbm::bndbm)
  endforeach()
endif()

if(TARGET bndbm_tests OR TARGET bndbm_program OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "bndbm has added targets or a build type to its user's project")
endif()
