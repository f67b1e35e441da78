nodetide_test(plan plan loopback)
