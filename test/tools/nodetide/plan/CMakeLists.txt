nodetide_test(plan plan)
