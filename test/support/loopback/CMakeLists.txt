nodetide_library(loopback . PUBLIC control_plane PRIVATE PkgConfig::HTTPLIB OpenSSL::SSL)
