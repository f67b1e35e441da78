nodetide_test(rules rules)
