qualify_module(host USES evidence LIBRARIES PkgConfig::re2 Threads::Threads)
