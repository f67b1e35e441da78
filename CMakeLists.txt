cmake_minimum_required(VERSION 3.25)
project(nodetide VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "An event-driven node autoscaler for Kubernetes")

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# One target per folder: what a folder may use is what it links.
nodetide_library(messages messages PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
nodetide_library(planning planning PUBLIC messages PRIVATE PkgConfig::RE2)
nodetide_library(bus bus PUBLIC messages Threads::Threads)
nodetide_library(text providers/text PUBLIC messages PRIVATE yaml-cpp)
nodetide_library(edge providers/edge PUBLIC messages Threads::Threads PRIVATE spdlog::spdlog)
nodetide_library(http providers/http PUBLIC edge PRIVATE CURL::libcurl OpenSSL::Crypto)
nodetide_library(kubernetes providers/kubernetes PUBLIC edge http text PRIVATE simdjson::simdjson PkgConfig::RE2 OpenSSL::Crypto)
nodetide_library(clusterapi providers/clusterapi PUBLIC kubernetes PRIVATE simdjson::simdjson)
nodetide_library(simulated providers/simulated PUBLIC edge planning text PRIVATE kubernetes)
nodetide_library(actors actors PUBLIC bus planning PRIVATE ${CAF_CORE})
nodetide_library(flags tools/flags PUBLIC messages edge)
target_compile_definitions(flags PRIVATE NODETIDE_VERSION="${PROJECT_VERSION}")
nodetide_library(program tools/program PUBLIC flags actors clusterapi simulated)

add_executable(nodetide tools/main.cpp)
target_link_libraries(nodetide PRIVATE program)

if(NODETIDE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
