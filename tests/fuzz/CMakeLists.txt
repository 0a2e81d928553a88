# launch/fuzz.sh builds these with clang, and the rest of the project with the same instrumentation.
foreach(name fv recording tensor_files)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE flowverify_check flowverify_frontend flowverify_interp)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(recording_fuzzer PRIVATE flowverify_verify)
