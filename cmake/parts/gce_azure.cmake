nodetide_library(oauth providers/oauth PUBLIC cloud PRIVATE OpenSSL::Crypto)
nodetide_library(gce providers/gce PUBLIC oauth PRIVATE PkgConfig::RE2)
nodetide_library(azure providers/azure PUBLIC oauth)
target_link_libraries(program PRIVATE gce azure)
