nodetide_library(storm . PUBLIC simulation fleet_simulation checker test_support)
