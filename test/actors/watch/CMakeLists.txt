nodetide_test(watch watch)
