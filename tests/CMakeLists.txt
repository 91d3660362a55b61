find_package(GTest REQUIRED)
include(GoogleTest)

add_library(qualify_test_support INTERFACE)
target_include_directories(qualify_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(qualify_test_support INTERFACE
  QUALIFY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time compiling, not running.
target_compile_options(qualify_test_support INTERFACE -O0)
target_link_libraries(qualify_test_support INTERFACE GTest::gmock GTest::gtest_main)

# qualify_unit_tests(MODULE [LIBRARIES target...])
# Makes MODULE_test from the sources in the calling folder.
function(qualify_unit_tests module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${module}_test ${sources})
  target_link_libraries(${module}_test PRIVATE
    qualify::${module} qualify_test_support ${arg_LIBRARIES})
  gtest_discover_tests(${module}_test TEST_PREFIX ${module}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

foreach(module IN LISTS modules)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${module}/CMakeLists.txt)
    add_subdirectory(${module})
  endif()
endforeach()

function(add_symbol_test name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:qualify_\\0>")
  list(JOIN ARGN "," libraries)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARIES=${libraries}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/offline_symbols.cmake)
endfunction()
add_symbol_test(symbols.gate_is_offline
  evidence stats sampling protocol campaign formats steps gate report exchange)
add_symbol_test(symbols.check_can_fail client)
set_tests_properties(symbols.check_can_fail PROPERTIES PASS_REGULAR_EXPRESSION "reaches outside")
