nodetide_test(recording replay scenario text PkgConfig::ZSTD)
