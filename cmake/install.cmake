include(CMakePackageConfigHelpers)

# What find_package(flowverify) gives: every folder but the command line, in one archive.
add_library(flowverify STATIC)
add_library(flowverify::flowverify ALIAS flowverify)
foreach(name base tensor kernels ir frontend trace fabric interp check compare cases results verify replay report)
  target_sources(flowverify PRIVATE $<TARGET_OBJECTS:flowverify_${name}>)
  add_dependencies(flowverify flowverify_${name})
endforeach()
set_target_properties(flowverify PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(flowverify PUBLIC cxx_std_20)
target_include_directories(flowverify PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(flowverify
  PUBLIC MPI::MPI_CXX
  PRIVATE HDF5::HDF5 Threads::Threads fmt::fmt spdlog::spdlog hwy::hwy simdjson::simdjson tomlplusplus::tomlplusplus)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/flowverify)
write_basic_package_version_file(flowverify-config-version.cmake COMPATIBILITY AnyNewerVersion)
set_target_properties(flowverify-dist PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS flowverify-dist)
install(TARGETS flowverify EXPORT flowverify-targets)
install(EXPORT flowverify-targets NAMESPACE flowverify:: DESTINATION ${package_folder})
install(FILES cmake/flowverify-config.cmake ${PROJECT_BINARY_DIR}/flowverify-config-version.cmake
        DESTINATION ${package_folder})
install(DIRECTORY include/flowverify TYPE INCLUDE)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/flowverify PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME flowverify-dist)
set(CPACK_PACKAGE_CONTACT "The flowverify-dist maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
# Only a program that embeds the verifier needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libopenmpi-dev, libhdf5-openmpi-dev, libspdlog-dev, libfmt-dev, libhwy-dev, libsimdjson-dev, libtomlplusplus-dev")
include(CPack)
