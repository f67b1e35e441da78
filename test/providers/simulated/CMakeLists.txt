nodetide_test(simulated simulated contract)
