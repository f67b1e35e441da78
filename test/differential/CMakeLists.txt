nodetide_test(differential planning control_plane PkgConfig::HTTPLIB)
