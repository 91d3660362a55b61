qualify_module(runner USES client gate host kernels)
