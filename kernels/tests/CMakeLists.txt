add_executable(kernels_test main.cpp exact_test.cpp split_test.cpp launcher_test.cpp)
target_include_directories(kernels_test PRIVATE ../src)
target_link_libraries(kernels_test PRIVATE qualify::kernels)
target_compile_options(kernels_test PRIVATE ${host_warnings})

foreach(way host shuffled cuda)
  add_test(NAME kernels.${way} COMMAND kernels_test ${way})
  set_tests_properties(kernels.${way} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
