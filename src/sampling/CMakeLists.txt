qualify_module(sampling LIBRARIES PkgConfig::hwy Threads::Threads)

# `gate` regenerates and regrades every row, so this module is optimised in every build type.
# Nothing here reads errno or floating-point exceptions; saying so lets plain loops vectorise.
target_compile_options(qualify_sampling PRIVATE -O3 -fno-math-errno -fno-trapping-math)

# Highway compiles these once for each vector target, by having them include themselves.
set_source_files_properties(elementwise.cpp row_passes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
