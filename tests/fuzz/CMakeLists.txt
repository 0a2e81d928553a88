# launch/fuzz.sh builds these with clang, and the rest of the project with the same instrumentation.
foreach(name fv recording tensor_files triton_manifest mlir ptx)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE flowverify_check flowverify_frontend flowverify_interp)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(recording_fuzzer PRIVATE flowverify_verify)
target_include_directories(triton_manifest_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(triton_manifest_fuzzer PRIVATE FLOWVERIFY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
