qualify_unit_tests(steps)
target_include_directories(steps_test PRIVATE ${PROJECT_SOURCE_DIR}/src/steps)
