set(targets targets.cpp evidence_targets.cpp file_targets.cpp launch_targets.cpp
  log_targets.cpp reply_targets.cpp)
set(parsers qualify::import qualify::host)
include_directories(${PROJECT_SOURCE_DIR}/src/host ${PROJECT_SOURCE_DIR}/src/steps)

if(QUALIFY_FUZZ)
  add_executable(fuzzer ${targets} libfuzzer/entry.cpp)
  target_link_libraries(fuzzer PRIVATE ${parsers})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_executable(fuzz_test ${targets} inputs_test.cpp)
target_link_libraries(fuzz_test PRIVATE ${parsers} qualify_test_support)
gtest_discover_tests(fuzz_test TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST)
