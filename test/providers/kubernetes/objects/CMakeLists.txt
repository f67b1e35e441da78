nodetide_test(objects kubernetes loopback)
