nodetide_test(server program loopback)
add_dependencies(server_test nodetide)
target_compile_definitions(server_test PRIVATE NODETIDE_PROGRAM="$<TARGET_FILE:nodetide>")
