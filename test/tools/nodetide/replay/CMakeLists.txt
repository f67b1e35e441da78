nodetide_test(replay replay scenario_file scenario control_plane text)
