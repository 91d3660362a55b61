qualify_module(formats USES evidence LIBRARIES PkgConfig::re2)
