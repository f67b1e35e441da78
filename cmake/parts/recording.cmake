# Targets of this part; folded into the top file when it is done.
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

nodetide_library(recording bus/recording PUBLIC bus PRIVATE simdjson::simdjson PkgConfig::ZSTD)
target_compile_definitions(recording PRIVATE NODETIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(actors PUBLIC recording)
