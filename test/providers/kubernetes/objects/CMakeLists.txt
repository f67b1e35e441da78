nodetide_test(objects kubernetes watch loopback)
