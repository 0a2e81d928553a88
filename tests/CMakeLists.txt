find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Optimising the tests would take far longer than running them does.
add_compile_options($<$<CONFIG:Release>:-O0>)

add_custom_target(unit_tests)

# tests/<folder>/*.cpp become the GoogleTest program <name>_test, where the name is the last part of the folder's
# path. It is linked with USES, and with the library that the first part names.
function(flowverify_unit_tests folder)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  cmake_path(GET folder FILENAME name)
  string(REGEX REPLACE "/.*" "" library ${folder})
  list(TRANSFORM ARG_USES PREPEND flowverify_)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${name}_test PRIVATE FLOWVERIFY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE flowverify_${library} ${ARG_USES} GTest::gmock GTest::gtest_main rapidcheck)
  include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/module.cmake OPTIONAL)
  add_test(NAME ${name} COMMAND ${name}_test)
  add_dependencies(unit_tests ${name}_test)
endfunction()

flowverify_unit_tests(base)
flowverify_unit_tests(tensor)
flowverify_unit_tests(kernels)
flowverify_unit_tests(ir)
flowverify_unit_tests(frontend/fv USES interp check)
flowverify_unit_tests(frontend/pypto USES interp check)
flowverify_unit_tests(fabric)
flowverify_unit_tests(interp USES frontend)
flowverify_unit_tests(check USES frontend interp)
flowverify_unit_tests(compare)
flowverify_unit_tests(cases)
flowverify_unit_tests(results)
flowverify_unit_tests(verify)
flowverify_unit_tests(report)
