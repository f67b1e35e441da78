nodetide_test(executor executor control_plane)
