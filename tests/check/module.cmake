# The suite's cases are opened as the product opens them.
target_link_libraries(check_test PRIVATE flowverify_cases)

# These search large spaces, whatever the build type.
set_source_files_properties(check/explorer.cpp check/machine.cpp check/hold_back.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
