cmake_minimum_required(VERSION 3.25)
project(qualify VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Decides whether a candidate LLM server may replace the incumbent")

option(QUALIFY_TESTS "Build the tests" ON)
option(QUALIFY_BENCH "Build the benchmarks" ON)
option(QUALIFY_FUZZ "Build the fuzzer; the fuzz preset has the flags that it needs" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

if(QUALIFY_TESTS)
  enable_testing()
endif()

add_subdirectory(kernels)
add_subdirectory(src)
include(cmake/Install.cmake)
if(QUALIFY_TESTS)
  add_subdirectory(tests)
endif()
if(QUALIFY_BENCH)
  add_subdirectory(bench)
endif()
