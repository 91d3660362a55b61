qualify_module(stats LIBRARIES Boost::headers)
