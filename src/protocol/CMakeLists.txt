# RapidJSON's tokenizer reads replies in place, where nlohmann/json would allocate for every value
# of every streamed token.
qualify_module(protocol USES evidence LIBRARIES PkgConfig::re2)
target_link_libraries(qualify_protocol PRIVATE PkgConfig::RapidJSON)
