find_package(rapidcheck REQUIRED)
nodetide_test(messages messages rapidcheck)
