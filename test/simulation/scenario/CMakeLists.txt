nodetide_library(scenario . PUBLIC simulation test_support GTest::gtest)
