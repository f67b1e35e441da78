nodetide_test(overrides overrides)
