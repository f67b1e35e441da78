nodetide_test(fleet fleet_rig fleet_simulation storm scenario recording loopback text PkgConfig::NATS OpenSSL::Crypto)
add_dependencies(fleet_test nodetide)
