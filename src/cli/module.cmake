file(RELATIVE_PATH installed_configs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/flowverify/configs)
# pip builds in temporary folders, whose names anyone may take afterwards, so its program must not remember them.
if(NOT SKBUILD)
  set(mpiexec ${MPIEXEC_EXECUTABLE})
  set(source_configs ${PROJECT_SOURCE_DIR}/configs)
endif()
target_compile_definitions(flowverify_cli PRIVATE
  FLOWVERIFY_VERSION="${PROJECT_VERSION}"
  FLOWVERIFY_MPIEXEC="${mpiexec}"
  FLOWVERIFY_INSTALLED_CONFIGS="${installed_configs}"
  FLOWVERIFY_SOURCE_CONFIGS="${source_configs}")

target_link_libraries(flowverify_cli PRIVATE ${CMAKE_DL_LIBS})

add_executable(flowverify-dist cli/main.cpp)
target_link_libraries(flowverify-dist PRIVATE flowverify_cli)
# MPI loads PMIx only when it runs, so the linker cannot see that exit_status.cpp replaces one of its functions.
target_link_options(flowverify-dist PRIVATE LINKER:--export-dynamic-symbol=PMIx_Abort)
set_target_properties(flowverify-dist PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
