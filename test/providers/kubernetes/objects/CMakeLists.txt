nodetide_test(objects kubernetes)
