nodetide_test(text text)
