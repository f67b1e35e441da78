nodetide_test(clusterapi clusterapi)
