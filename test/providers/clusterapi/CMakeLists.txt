nodetide_test(clusterapi clusterapi loopback)
