nodetide_library(checker . PUBLIC simulated PRIVATE PkgConfig::RE2)
