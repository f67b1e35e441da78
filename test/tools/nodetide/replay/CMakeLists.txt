nodetide_test(replay replay what_if scenario_file scenario control_plane text)
