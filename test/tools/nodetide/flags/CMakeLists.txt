nodetide_test(flags flags)
