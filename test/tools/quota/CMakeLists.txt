nodetide_test(quota scenario text)
