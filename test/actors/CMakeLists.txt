nodetide_test(actors scenario)
