qualify_module(client USES protocol LIBRARIES CURL::libcurl Threads::Threads)
