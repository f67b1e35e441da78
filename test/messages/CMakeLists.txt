nodetide_test(messages messages)
