qualify_module(steps USES campaign evidence formats protocol sampling stats
  LIBRARIES valijson PkgConfig::re2 pugixml::pugixml)

file(GLOB kinds CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kinds kinds/*.cpp)
list(TRANSFORM kinds REPLACE "(.*)\\.cpp" "ADD(\\1)")
list(JOIN kinds " " kinds)
file(CONFIGURE OUTPUT kind_list.hpp CONTENT "#define QUALIFY_STEP_KINDS(ADD) @kinds@\n" @ONLY)
target_include_directories(qualify_steps PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
