nodetide_test(what_if what_if replay scenario_file scenario text)
