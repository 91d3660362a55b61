find_package(OpenSSL 3 REQUIRED COMPONENTS SSL)
qualify_unit_tests(client LIBRARIES OpenSSL::SSL)
