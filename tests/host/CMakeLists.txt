add_executable(stand_in_server stand_in/server.cpp)
target_link_libraries(stand_in_server PRIVATE qualify_settings)

qualify_unit_tests(host)
add_dependencies(host_test stand_in_server)
target_compile_definitions(host_test PRIVATE STAND_IN_SERVER="$<TARGET_FILE:stand_in_server>")
