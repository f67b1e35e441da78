nodetide_library(fuzz_targets . PUBLIC messages
                 PRIVATE kubernetes clusterapi aws gce azure flags overrides quota scenario_file live_fleet importer PkgConfig::ZSTD)
