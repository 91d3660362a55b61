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
# Makes MODULE_test from the sources in the folder of that name.
function(qualify_unit_tests module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  add_executable(${module}_test ${sources})
  target_link_libraries(${module}_test PRIVATE
    qualify::${module} qualify_test_support ${arg_LIBRARIES})
  gtest_discover_tests(${module}_test TEST_PREFIX ${module}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 120 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

qualify_unit_tests(base LIBRARIES rapidcheck)
qualify_unit_tests(bundle LIBRARIES rapidcheck)
qualify_unit_tests(protocol LIBRARIES rapidcheck PkgConfig::zstd)
qualify_unit_tests(stats)
qualify_unit_tests(steps)
target_include_directories(steps_test PRIVATE ${PROJECT_SOURCE_DIR}/src/steps)

qualify_unit_tests(decide)
target_include_directories(decide_test PRIVATE ${PROJECT_SOURCE_DIR}/src/decide)

find_package(OpenSSL 3 REQUIRED COMPONENTS SSL)
qualify_unit_tests(client LIBRARIES OpenSSL::SSL)

pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)
qualify_unit_tests(top_p LIBRARIES qualify::base qualify::kernels rapidcheck PkgConfig::mpfr)
# The generator's stages and the error bounds are private, and tested all the same.
target_include_directories(top_p_test PRIVATE ${PROJECT_SOURCE_DIR}/src/top_p/reference)

add_executable(stand_in_server host/stand_in/server.cpp)
target_link_libraries(stand_in_server PRIVATE qualify_settings)
qualify_unit_tests(host)
add_dependencies(host_test stand_in_server)
target_compile_definitions(host_test PRIVATE STAND_IN_SERVER="$<TARGET_FILE:stand_in_server>")

add_subdirectory(fuzz)
add_subdirectory(changed_build)

# add_symbol_test(NAME MODULES module... FORBIDDEN pattern...)
function(add_symbol_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "MODULES;FORBIDDEN")
  list(TRANSFORM arg_MODULES REPLACE ".+" "$<TARGET_FILE:qualify_\\0>")
  list(JOIN arg_MODULES "," libraries)
  list(JOIN arg_FORBIDDEN "|" forbidden)
  add_test(NAME symbols.${name} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARIES=${libraries}
    -DFORBIDDEN=${forbidden} -P ${CMAKE_CURRENT_SOURCE_DIR}/forbidden_symbols.cmake)
endfunction()

set(outside_world socket connect bind getaddrinfo "curl_.*" fork vfork clone syscall "exec[lv].*"
  "posix_spawnp?" system popen kill dlopen getenv time gettimeofday clock clock_gettime
  "std::chrono::.*::now\\(\\)" "qualify::(client|host|kernels|runner|fan_out)::.*")
set(slow_work "f(data)?sync" "open(at)?(64)?" "EVP_.*" "ZSTD_.*" "qualify::(bundle|steps)::.*"
  "qualify::(File::|Sha256::|sha256|[a-z]+_file|[a-z]+_json).*"
  "qualify::protocol::(parse_reply|scrub).*")

add_symbol_test(gate_is_offline FORBIDDEN ${outside_world}
  MODULES base bundle stats top_p protocol campaign steps decide report publish import compare)
add_symbol_test(event_loop_only_moves_bytes MODULES client FORBIDDEN ${slow_work})
add_symbol_test(check_can_fail MODULES client FORBIDDEN ${outside_world})
set_tests_properties(symbols.check_can_fail PROPERTIES PASS_REGULAR_EXPRESSION "must not[ \n]+call")
