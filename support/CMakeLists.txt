nodetide_library(support . PUBLIC messages Threads::Threads PRIVATE spdlog::spdlog)
nodetide_library(text text PUBLIC messages PRIVATE yaml-cpp simdjson::simdjson PkgConfig::RAPIDJSON)
nodetide_library(http http PUBLIC support PRIVATE CURL::libcurl OpenSSL::Crypto)
target_compile_definitions(http PRIVATE NODETIDE_VERSION="${PROJECT_VERSION}")
