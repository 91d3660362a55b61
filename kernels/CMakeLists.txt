# Part of the main build, and also a project of its own that needs only a compiler and CMake.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(qualify_kernels LANGUAGES CXX)
  set(standalone ON)
  set(QUALIFY_TESTS ON)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  enable_testing()
endif()

option(QUALIFY_CUDA "Build the CUDA executor where nvcc is found" ON)
find_package(Threads REQUIRED)

if(QUALIFY_CUDA)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
endif()
if(QUALIFY_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_STANDARD 17)
  # The PTX for sm_90 lets the driver compile for later GPUs that are not listed.
  set(architectures 80-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 120-real)
  endif()
  set(QUALIFY_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to build for")
  set(CMAKE_CUDA_ARCHITECTURES ${QUALIFY_CUDA_ARCHITECTURES})
  set(gpu_executor src/cuda/executor.cu)
else()
  message(STATUS "Building the kernels without CUDA")
  set(gpu_executor src/cuda/absent.cpp)
endif()

set(host_warnings -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
  -Wno-sign-conversion)

add_library(qualify_kernels STATIC
  src/top_p.cpp src/exact/finish.cpp src/host/executor.cpp ${gpu_executor})
add_library(qualify::kernels ALIAS qualify_kernels)
target_include_directories(qualify_kernels PUBLIC include PRIVATE src)
target_link_libraries(qualify_kernels PUBLIC Threads::Threads)

# With no contraction, the split kernels round alike on the host and on a GPU. The host executor is
# optimised in every build type, since its loops are too slow unless they vectorise.
set(host_options -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math ${host_warnings})
target_compile_options(qualify_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${host_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false>")

if(TARGET CUDA::cudart_static)
  # The static runtime looks for the driver on first use, so the binary starts without one.
  target_link_libraries(qualify_kernels PRIVATE CUDA::cudart_static)
endif()

if(QUALIFY_TESTS)
  add_subdirectory(tests)
endif()
if(standalone AND TARGET CUDA::cudart_static)
  add_subdirectory(bench)
endif()
