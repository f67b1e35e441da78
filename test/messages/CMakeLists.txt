find_package(rapidcheck REQUIRED)
nodetide_test(messages messages rapidcheck)

# Samples of what a release stored are never edited. Each release adds its own to the list.
add_test(NAME messages.Samples.ReleasedOnesAreUnchanged COMMAND sha256sum --check --strict --quiet released.sha256
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test/samples)
set_tests_properties(messages.Samples.ReleasedOnesAreUnchanged PROPERTIES LABELS messages)
