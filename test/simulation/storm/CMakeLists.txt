nodetide_library(storm . PUBLIC simulation checker test_support)
