find_package(benchmark REQUIRED)

add_executable(top_p_bench top_p_bench.cpp)
target_link_libraries(top_p_bench PRIVATE qualify::top_p qualify::kernels benchmark::benchmark)

add_executable(top_p_step top_p_step.cpp)
target_link_libraries(top_p_step PRIVATE qualify::top_p qualify::kernels PkgConfig::fmt)

add_executable(sampler_audit sampler_audit.cpp)
target_include_directories(sampler_audit PRIVATE ${PROJECT_SOURCE_DIR}/src/steps)
target_link_libraries(sampler_audit PRIVATE qualify::steps)

add_executable(traffic_power traffic_power.cpp)
target_include_directories(traffic_power PRIVATE ${PROJECT_SOURCE_DIR}/src/steps)
target_link_libraries(traffic_power PRIVATE qualify::steps)

add_executable(stopping stopping.cpp)
target_link_libraries(stopping PRIVATE qualify::steps)

add_executable(paced_server paced_server/main.cpp paced_server/replies.cpp)
target_link_libraries(paced_server PRIVATE qualify_settings PkgConfig::fmt PkgConfig::re2)
