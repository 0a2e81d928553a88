# Compiles files in as text, so that the program needs none of them when it runs.
function(flowverify_embed variable)
  set(text "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

set(page ${CMAKE_CURRENT_LIST_DIR}/page)
flowverify_embed(COST_MODEL ${PROJECT_SOURCE_DIR}/configs/cost-model.toml)
flowverify_embed(PAGE_STYLE ${page}/style.css)
flowverify_embed(PAGE_SCRIPT ${page}/dom.js ${page}/pictures.js ${page}/findings.js ${page}/coverage.js ${page}/stage.js
                 ${page}/main.js)
configure_file(${CMAKE_CURRENT_LIST_DIR}/assets.cpp.in report_assets.cpp @ONLY)
target_sources(flowverify_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_assets.cpp)
