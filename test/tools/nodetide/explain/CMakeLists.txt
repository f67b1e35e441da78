nodetide_test(explain explain text)
