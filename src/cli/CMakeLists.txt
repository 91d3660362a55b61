file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(qualify ${sources})
target_link_libraries(qualify PRIVATE
  qualify::exchange qualify::report qualify::runner CLI11::CLI11 spdlog::spdlog)
set_target_properties(qualify PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
