nodetide_test(run program loopback)
add_dependencies(run_test nodetide)
target_compile_definitions(run_test PRIVATE NODETIDE_PROGRAM="$<TARGET_FILE:nodetide>")
