#pragma once

#include <string>

#include "providers/azure/config.hpp"
#include "providers/azure/resource_manager.hpp"
#include "providers/cloud/caches.hpp"
#include "support/http/url.hpp"

namespace nodetide::azure {

// By default, of a call to Microsoft.Compute.
std::string address(const std::string& path, http::Query query = {}, const char* version = "2024-11-01");

// Where resources are. What the settings leave open is asked for, so each may throw CallError.
class Paths {
 public:
  Paths(const Config& config, ResourceManager& manager) : config_(config), manager_(manager) {}

  std::string subscription(const cloud::Caller& caller);
  // Microsoft.Compute in the resource group.
  std::string compute(const cloud::Caller& caller);
  std::string scale_set(const std::string& name, const cloud::Caller& caller);
  // The AKS cluster that owns the resource group, or empty.
  std::string cluster(const cloud::Caller& caller);

 private:
  std::string resource_group(const std::string& name, const cloud::Caller& caller);

  const Config& config_;
  ResourceManager& manager_;
  cloud::Remembered<std::string> facts_{24h};
};

}  // namespace nodetide::azure
