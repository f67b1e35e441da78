nodetide_test(scenario_file scenario_file text)
