nodetide_test(simulated simulation contract)
