nodetide_library(fleet_rig . PUBLIC fleet control_plane)
target_compile_definitions(fleet_rig PRIVATE NODETIDE_PROGRAM="$<TARGET_FILE:nodetide>")
