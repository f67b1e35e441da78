nodetide_test(gce_azure loopback_clouds OpenSSL::Crypto)
