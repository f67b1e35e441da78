# Targets of this part; folded into the top file when it is done.
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

nodetide_library(recording bus/recording PUBLIC bus PRIVATE simdjson::simdjson PkgConfig::ZSTD)
target_compile_definitions(recording PRIVATE NODETIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(actors PUBLIC recording)

nodetide_library(replay tools/replay PUBLIC actors)
nodetide_library(report tools/report PUBLIC simulated)
nodetide_library(what_if tools/what_if PUBLIC report simulation)
nodetide_library(importer tools/import PUBLIC recording clusterapi flags)
target_link_libraries(program PUBLIC replay what_if importer)
