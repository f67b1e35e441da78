nodetide_test(http http loopback)
