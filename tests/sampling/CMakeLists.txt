pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)
qualify_unit_tests(sampling
  LIBRARIES qualify::evidence qualify::kernels rapidcheck PkgConfig::mpfr)
# The generator's stages and the error bounds are private, and tested all the same.
target_include_directories(sampling_test PRIVATE ${PROJECT_SOURCE_DIR}/src/sampling)
