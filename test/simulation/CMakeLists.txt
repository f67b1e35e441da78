nodetide_test(simulation storm scenario)
