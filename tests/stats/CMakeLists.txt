qualify_unit_tests(stats)
