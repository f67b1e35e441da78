nodetide_test(gce_azure loopback_clouds contract OpenSSL::Crypto)
