nodetide_test(recording replay what_if importer scenario_file scenario control_plane text PkgConfig::ZSTD)
