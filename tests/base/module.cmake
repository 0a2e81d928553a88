# A member that FLOWVERIFY_FIELDS leaves out must be a compile error.
set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/src
                 ${CMAKE_CURRENT_SOURCE_DIR}/base/rejected/missing_field.cpp)
add_test(NAME whole_field_list COMMAND ${check_syntax})
add_test(NAME short_field_list COMMAND ${check_syntax} -DLEAVE_OUT)
set_tests_properties(short_field_list PROPERTIES WILL_FAIL ON)
