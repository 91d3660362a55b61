# The modules, in dependency order. docs/reference/architecture.md says what each is for.
qualify_module(base LIBRARIES PkgConfig::fmt nlohmann_json::nlohmann_json PkgConfig::crypto
  PkgConfig::re2 Threads::Threads)
qualify_module(bundle USES base LIBRARIES PkgConfig::zstd)
qualify_module(stats LIBRARIES Boost::headers)
qualify_module(top_p FOLDERS top_p/reference LIBRARIES PkgConfig::hwy Threads::Threads)
qualify_module(protocol USES base)
qualify_module(campaign USES bundle)
qualify_module(steps FOLDERS steps top_p/step USES campaign protocol stats top_p
  LIBRARIES PkgConfig::pugixml PkgConfig::archive)
qualify_module(decide USES steps)
qualify_module(report USES decide)
qualify_module(publish USES report LIBRARIES PkgConfig::archive)
qualify_module(import USES report)
qualify_module(compare USES report)
qualify_module(client USES protocol LIBRARIES PkgConfig::curl)
qualify_module(host USES bundle LIBRARIES PkgConfig::yaml)
qualify_module(runner FOLDERS runner top_p/runner USES client decide host kernels)
qualify_module(fan_out USES compare runner)

target_compile_definitions(qualify_bundle PRIVATE QUALIFY_VERSION="${PROJECT_VERSION}")
# RapidJSON's tokenizer reads in place, where nlohmann/json would allocate for every value of every
# streamed token.
target_link_libraries(qualify_base PRIVATE PkgConfig::RapidJSON)
target_link_libraries(qualify_protocol PRIVATE PkgConfig::RapidJSON)

# `gate` regenerates and regrades every row, so the reference is optimised in every build type.
# Nothing there reads errno or floating-point exceptions; saying so lets plain loops vectorise.
target_compile_options(qualify_top_p PRIVATE -O3 -fno-math-errno -fno-trapping-math)
# Highway compiles these once for each vector target, by having them include themselves.
set_source_files_properties(top_p/reference/elementwise.cpp top_p/reference/row_passes.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB kinds CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/steps/kinds steps/kinds/*.cpp)
list(APPEND kinds top_p_step.cpp)
list(SORT kinds)
list(TRANSFORM kinds REPLACE "(.*)\\.cpp" "ADD(\\1)")
list(JOIN kinds " " kinds)
file(CONFIGURE OUTPUT kind_list.hpp CONTENT "#define QUALIFY_STEP_KINDS(ADD) @kinds@\n" @ONLY)
target_include_directories(qualify_steps PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Alone, so that a test can link other kinds in place of these.
set_source_files_properties(steps/engine/registry.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(qualify_runner PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(qualify_cli OBJECT ${sources})
target_link_libraries(qualify_cli PUBLIC
  qualify::fan_out qualify::import qualify::publish CLI11::CLI11)
target_compile_definitions(qualify_cli PRIVATE SPDLOG_FMT_EXTERNAL)

add_executable(qualify)
target_link_libraries(qualify PRIVATE qualify_cli)
set_target_properties(qualify PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
