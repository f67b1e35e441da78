nodetide_test(planning planning devices)
