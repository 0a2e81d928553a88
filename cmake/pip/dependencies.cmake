# The libraries for pip's build: PyPI's Open MPI, and of the others the system's copy or else a download.

include(FetchContent)
cmake_policy(SET CMP0135 NEW) # Downloaded files get the present time.

# pip puts its build requirements first on the PATH. Left alone, CMake would prefer an MPI that MPI_HOME names.
find_program(MPI_C_COMPILER mpicc PATHS ENV PATH NO_DEFAULT_PATH REQUIRED)
cmake_path(REPLACE_FILENAME MPI_C_COMPILER mpicxx OUTPUT_VARIABLE MPI_CXX_COMPILER)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(Threads REQUIRED)

# Downloads a release from GitHub, unless the system has at least the version `oldest`. Folders on the PATH are not
# searched, since a conda environment there has libraries that were built for its own compiler.
function(flowverify_find_or_fetch name oldest release sha256)
  FetchContent_Declare(${name} URL https://github.com/${release}.tar.gz URL_HASH SHA256=${sha256} SYSTEM
                       FIND_PACKAGE_ARGS ${oldest} CONFIG NO_SYSTEM_ENVIRONMENT_PATH)
  set(CMAKE_UNITY_BUILD OFF)
  FetchContent_MakeAvailable(${name})
endfunction()

foreach(option BUILD_SHARED_LIBS BUILD_TESTING HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS
               HDF5_BUILD_EXAMPLES HDF5_BUILD_HL_LIB HDF5_BUILD_TOOLS HDF5_BUILD_UTILS
               HDF5_ENABLE_SZIP_SUPPORT HDF5_ENABLE_Z_LIB_SUPPORT)
  set(${option} OFF CACHE BOOL "")
endforeach()
foreach(option SPDLOG_FMT_EXTERNAL HDF5_ENABLE_PARALLEL)
  set(${option} ON CACHE BOOL "")
endforeach()

flowverify_find_or_fetch(fmt 9.1 fmtlib/fmt/archive/refs/tags/10.1.1
                         78b8c0a72b1c35e4443a7e308df52498252d1cefc2b08c9a97bc9ee6cfe61f8b)
flowverify_find_or_fetch(spdlog 1.10 gabime/spdlog/archive/refs/tags/v1.15.2
                         7a80896357f3e8e920e85e92633b14ba0f229c506e6f978578bdc35ba09e9a5d)
flowverify_find_or_fetch(CLI11 2.1 CLIUtils/CLI11/archive/refs/tags/v2.4.1
                         73b7ec52261ce8fe980a29df6b4ceb66243bb0b779451dbd3d014cfec9fdbb58)
flowverify_find_or_fetch(tomlplusplus 3.3 marzer/tomlplusplus/archive/refs/tags/v3.4.0
                         8517f65938a4faae9ccf8ebb36631a38c1cadfb5efa85d9a72e15b9e97d25155)
flowverify_find_or_fetch(simdjson 3.0 simdjson/simdjson/archive/refs/tags/v3.12.3
                         d0af071f2f4187d8b26b556e83ef832b634bd5feb4e2f537b9dabbd334d4e334)
flowverify_find_or_fetch(nlohmann_json 3.11 nlohmann/json/archive/refs/tags/v3.11.3
                         0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
flowverify_find_or_fetch(hwy 1.0.3 google/highway/archive/refs/tags/1.2.0
                         7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

# A system's HDF5 will do only if it was built for Open MPI, which Debian's name for its compiler shows.
find_program(HDF5_C_COMPILER_EXECUTABLE h5pcc.openmpi)
if(HDF5_C_COMPILER_EXECUTABLE)
  # The shared library would bring thirty others with it, for reading files from S3.
  set(HDF5_USE_STATIC_LIBRARIES ON)
  set(HDF5_NO_FIND_PACKAGE_CONFIG_FILE ON)
  find_package(HDF5 REQUIRED COMPONENTS C)
  target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_C)
else()
  FetchContent_Declare(hdf5 URL https://github.com/HDFGroup/hdf5/releases/download/hdf5_1.14.5/hdf5-1.14.5.tar.gz
                       URL_HASH SHA256=ec2e13c52e60f9a01491bb3158cb3778c985697131fc6a342262d32a26e58e44 SYSTEM)
  block()
    set(CMAKE_UNITY_BUILD OFF)
    FetchContent_MakeAvailable(hdf5)
  endblock()
  add_library(HDF5::HDF5 ALIAS hdf5-static)
endif()
