nodetide_test(live_edge edge control_plane)
