# The suite's cases are opened, and analyses are spread over the ranks, as the product does it.
target_link_libraries(check_test PRIVATE flowverify_verify)

# These search large spaces, whatever the build type.
set_source_files_properties(check/explorer.cpp check/machine.cpp check/hold_back.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

# The judge of atomics, spins, polls and queues. Its machine is optimised for the same reason.
file(GLOB word_judge CONFIGURE_DEPENDS check/words/*.cpp)
target_sources(check_test PRIVATE ${word_judge})
set(word_machine agents cells counters explorer flights knowledge rules state)
list(TRANSFORM word_machine REPLACE "(.+)" "check/words/\\1.cpp")
set_source_files_properties(${word_machine} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
