nodetide_test(import importer replay what_if scenario_file control_plane text)
