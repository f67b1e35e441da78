nodetide_test(aws aws contract loopback)
