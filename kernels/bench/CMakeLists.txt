# CUB comes with the toolkit. It is slow to compile, so the main build leaves this folder out.
add_executable(gpu_bench gpu_bench.cu sort_baseline.cu)
target_include_directories(gpu_bench PRIVATE ../include ../src)
target_compile_options(gpu_bench PRIVATE -fmad=false)
