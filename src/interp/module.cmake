# Every load and store runs its loop over the lanes, which GCC vectorises only at -O3.
set_source_files_properties(interp/lanes.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_UNITY_BUILD_INCLUSION ON)
