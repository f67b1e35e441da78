nodetide_test(planning planning)
