nodetide_test(install flags clusterapi overrides quota control_plane)
target_compile_definitions(install_test PRIVATE NODETIDE_BUILD_DIR="${PROJECT_BINARY_DIR}" NODETIDE_VERSION="${PROJECT_VERSION}")
add_dependencies(install_test nodetide)
