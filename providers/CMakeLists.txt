nodetide_library(providers . PUBLIC support)
nodetide_library(kubernetes kubernetes PUBLIC providers http text PRIVATE simdjson::simdjson PkgConfig::RE2 OpenSSL::Crypto)
# simdjson asserts at every token.
target_compile_definitions(kubernetes PRIVATE $<$<CONFIG:Release>:NDEBUG>)
# Otherwise each comparison of a key is a call.
target_compile_options(kubernetes PRIVATE $<$<CONFIG:Release>:-O3>)
nodetide_library(clusterapi clusterapi PUBLIC kubernetes)
nodetide_library(cloud "cloud;cloud/oauth" PUBLIC providers http text PRIVATE simdjson::simdjson CURL::libcurl OpenSSL::Crypto)
nodetide_library(aws aws PUBLIC cloud PRIVATE PkgConfig::PUGIXML OpenSSL::Crypto)
nodetide_library(gce gce PUBLIC cloud PRIVATE PkgConfig::RE2)
nodetide_library(azure azure PUBLIC cloud)
nodetide_library(overrides overrides PUBLIC providers text PRIVATE kubernetes)
nodetide_library(simulated simulated PUBLIC providers planning overrides)
