nodetide_library(fleet_rig . PUBLIC live_fleet control_plane)
target_compile_definitions(fleet_rig PRIVATE NODETIDE_PROGRAM="$<TARGET_FILE:nodetide>")
