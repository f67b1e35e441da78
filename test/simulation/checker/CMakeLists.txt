nodetide_library(checker . PUBLIC simulated)
