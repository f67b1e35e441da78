nodetide_test(executor executor loopback)
