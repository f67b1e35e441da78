nodetide_library(scenario . PUBLIC simulation checker test_support GTest::gtest)
