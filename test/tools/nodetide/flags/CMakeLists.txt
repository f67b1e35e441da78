nodetide_test(flags flags providers)
