qualify_module(exchange USES report LIBRARIES PkgConfig::archive PkgConfig::re2)
