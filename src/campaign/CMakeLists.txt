qualify_module(campaign USES evidence LIBRARIES PkgConfig::tomlplusplus)
