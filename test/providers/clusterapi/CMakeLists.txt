nodetide_test(clusterapi clusterapi watch loopback)
