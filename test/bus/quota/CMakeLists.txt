nodetide_test(quota quota scenario text)
