nodetide_test(report what_if scenario_file scenario control_plane text)
