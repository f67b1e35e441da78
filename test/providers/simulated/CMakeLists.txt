nodetide_test(simulated simulated)
