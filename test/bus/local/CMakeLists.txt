nodetide_test(bus bus)
