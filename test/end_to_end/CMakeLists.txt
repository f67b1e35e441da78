# One ctest entry, so that all its tests share one control plane.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(end_to_end_test ${sources})
target_link_libraries(end_to_end_test PRIVATE clusterapi watch flags control_plane GTest::gtest_main)
target_compile_definitions(end_to_end_test PRIVATE NODETIDE_PROGRAM="$<TARGET_FILE:nodetide>"
                                                   NODETIDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(end_to_end_test PRIVATE -O0)
set_target_properties(end_to_end_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_test(NAME end_to_end COMMAND end_to_end_test)
# Only the lack of a control plane skips the entry: any wider pattern would let one skipped test hide another's failure.
set_tests_properties(end_to_end PROPERTIES LABELS end_to_end TIMEOUT 900
                     SKIP_REGULAR_EXPRESSION "Skipped.not on PATH or in KUBEBUILDER_ASSETS")
target_link_libraries(end_to_end_test PRIVATE aws contract loopback_clouds)
add_dependencies(end_to_end_test nodetide)
