cmake_minimum_required(VERSION 3.22)
project(flowverify VERSION 0.1.0 DESCRIPTION "Verifies multi-rank tile kernels on CPUs, under MPI" LANGUAGES C CXX)

option(FLOWVERIFY_TESTS "Build the tests" OFF)
option(FLOWVERIFY_BENCH "Build the benchmarks" OFF)
option(FLOWVERIFY_FUZZ "Build the fuzzers, which need clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# The loops that gain from -O3 ask for it themselves.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# Fusing a multiply and an add where the source does not would make results depend on the compiler.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off)

# In a unity build, GCC takes every source file for a header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

include(GNUInstallDirs)
if(SKBUILD) # pip is building the Python package.
  include(cmake/pip/dependencies.cmake)
  add_subdirectory(src)
  include(cmake/pip/install.cmake)
  return()
endif()
include(cmake/dependencies.cmake)

add_subdirectory(src)
include(cmake/install.cmake)
if(FLOWVERIFY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FLOWVERIFY_BENCH)
  add_subdirectory(bench)
endif()
if(FLOWVERIFY_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
