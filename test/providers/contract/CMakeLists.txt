# Objects, since a linker would drop tests from an archive. A program that links it instantiates the suite.
add_library(contract OBJECT contract.cpp)
target_link_libraries(contract PUBLIC executor control_plane test_support GTest::gmock)
target_compile_options(contract PRIVATE -O0)
