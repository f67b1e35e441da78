nodetide_test(actors scenario text)
